//! Terminals fill erased cells with the background colour alone. The emulator uses its whole pen, which would turn
//! `ESC[7m ESC[K` into a reversed bar in every snapshot.

use avt::ansi::{ElScope, Function};
use avt::{Pen, Terminal};

use super::paint;

pub struct Eraser {
    /// The emulator does not show its pen, so one of a single cell follows the same changes.
    probe: Terminal,
    pen: Pen,
}

impl Eraser {
    pub fn new() -> Self {
        Self { probe: Terminal::new(1, 1).expect("its size is not zero"), pen: Pen::default() }
    }

    /// What to feed the emulator before and after a function, if it would erase with more than a background.
    pub fn around(&mut self, function: &Function<'_>) -> Option<(String, String)> {
        use Function::*;
        match function {
            Sgr(_) | Decsc | Decrc | Scosc | Scorc | Decset(_) | Decrst(_) | Decstr | Ris => {
                self.probe.execute([function.clone(), El(ElScope::All)]);
                self.pen = *self.probe.screen().row(0)?.cells().first()?.pen();
                None
            }
            Lf | Nel | Ri | El(_) | Ed(_) | Ech(_) | Ich(_) | Dch(_) | Il(_) | Dl(_) | Su(_) | Sd(_)
                if !self.pen.is_default() =>
            {
                let [mut before, mut after] = [String::from("\x1b[0"), String::new()];
                paint::colour(self.pen.background(), paint::BACKGROUND, &mut before);
                paint::select(&self.pen, &mut after);
                Some((before + "m", after))
            }
            _ => None,
        }
    }
}
