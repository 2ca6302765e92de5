//! The parts of a whole escape sequence, as the tokenizer hands it out.

pub const BEL: u8 = 0x07;
pub const ESC: u8 = 0x1b;
/// Ends an OSC or DCS string. By itself it does nothing.
pub const STRING_TERMINATOR: &str = "\x1b\\";

/// Whether a sequence only sets colours or erases within the line, so that it stops mattering once scrolled away.
#[inline]
pub fn is_plain(sequence: &[u8]) -> bool {
    match sequence {
        [ESC, b'[', b'm' | b'K'] => true,
        // The bytes above `;` are private markers, which give the sequence another meaning.
        [ESC, b'[', first, .., b'm' | b'K'] => *first <= b';',
        _ => false,
    }
}

/// A control sequence: `ESC [`, a private marker, parameters, an intermediate and a final byte.
pub struct Control<'a> {
    pub marker: Option<u8>,
    parameters: &'a [u8],
    pub intermediate: Option<u8>,
    /// The final byte.
    pub action: u8,
}

impl<'a> Control<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let [ESC, b'[', parameters @ .., action] = sequence else { return None };
        let mut control = Self { marker: None, parameters, intermediate: None, action: *action };

        if let [marker @ b'<'..=b'?', rest @ ..] = control.parameters {
            control.marker = Some(*marker);
            control.parameters = rest;
        }
        if let [rest @ .., intermediate @ 0x20..=0x2f] = control.parameters {
            control.intermediate = Some(*intermediate);
            control.parameters = rest;
        }
        Some(control)
    }

    /// The parameters; an empty one is 0.
    pub fn numbers(&self) -> impl Iterator<Item = u16> + use<'a> {
        self.parameters.split(|&byte| byte == b';').map(leading_number)
    }

    pub fn first(&self) -> u16 {
        self.numbers().next().unwrap_or(0)
    }
}

fn leading_number(parameter: &[u8]) -> u16 {
    let mut number: u16 = 0;
    for digit in parameter.iter().take_while(|byte| byte.is_ascii_digit()) {
        number = number.saturating_mul(10).saturating_add(u16::from(digit - b'0'));
    }
    number
}

/// An operating system command (OSC) or a device control string (DCS).
pub struct ControlString<'a> {
    pub text: &'a str,
    /// An answer must end as its question did.
    pub terminator: &'static str,
}

impl<'a> ControlString<'a> {
    pub fn parse_osc(sequence: &'a [u8]) -> Option<Self> {
        Self::parse(sequence.strip_prefix(b"\x1b]")?)
    }

    pub fn parse_dcs(sequence: &'a [u8]) -> Option<Self> {
        Self::parse(sequence.strip_prefix(b"\x1bP")?)
    }

    fn parse(body: &'a [u8]) -> Option<Self> {
        let terminator = if body.ends_with(&[BEL]) { "\x07" } else { STRING_TERMINATOR };
        let text = str::from_utf8(body.strip_suffix(terminator.as_bytes())?).ok()?;
        Some(Self { text, terminator })
    }
}
