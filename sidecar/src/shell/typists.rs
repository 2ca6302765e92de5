//! Counts the input of clients that name themselves, so that one which reconnects can resend exactly what was lost.

use std::collections::VecDeque;

use ptyard_protocol::limits;

/// More than can be connected, so there is always one to forget.
const REMEMBERED: usize = 8 * limits::CLIENTS;
/// Where the count starts for a client that may have been forgotten. It is beyond anything that one has sent, so the
/// client resends nothing.
const UNKNOWN_COUNT: u64 = 1 << 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConnectionId(u64);

#[derive(Clone, Copy)]
pub struct Connected {
    pub id: ConnectionId,
    /// How many of the client's bytes have been taken so far.
    pub taken: u64,
}

struct Typist {
    name: String,
    /// Its latest connection, while that is open.
    connection: Option<ConnectionId>,
    taken: u64,
}

#[derive(Default)]
pub struct Typists {
    /// The least recently connected comes first.
    known: VecDeque<Typist>,
    connections: u64,
    /// Whether any client that had typed has been forgotten.
    has_forgotten: bool,
}

impl Typists {
    /// From now on, input from the client's earlier connection is void.
    pub fn connect(&mut self, name: &str, resumes: bool) -> Connected {
        let taken = match self.remove_first(|typist| typist.name == name) {
            Some(earlier) => earlier.taken,
            None if resumes && self.has_forgotten => UNKNOWN_COUNT,
            None => 0,
        };

        if self.known.len() >= REMEMBERED
            && let Some(forgotten) = self.remove_first(|typist| typist.connection.is_none())
        {
            self.has_forgotten |= forgotten.taken > 0;
        }

        self.connections += 1;
        let id = ConnectionId(self.connections);
        self.known.push_back(Typist { name: name.into(), connection: Some(id), taken });
        Connected { id, taken }
    }

    /// Counts input and returns the total, unless a later connection has replaced this one.
    pub fn take(&mut self, connection: ConnectionId, length: usize) -> Option<u64> {
        let typist = self.find(connection)?;
        typist.taken += length as u64;
        Some(typist.taken)
    }

    pub fn disconnect(&mut self, connection: ConnectionId) {
        if let Some(typist) = self.find(connection) {
            typist.connection = None;
        }
    }

    fn find(&mut self, connection: ConnectionId) -> Option<&mut Typist> {
        self.known.iter_mut().rfind(|typist| typist.connection == Some(connection))
    }

    fn remove_first(&mut self, matches: impl Fn(&Typist) -> bool) -> Option<Typist> {
        let index = self.known.iter().position(matches)?;
        self.known.remove(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_input_from_a_replaced_connection_is_not_typed_twice() {
        let mut typists = Typists::default();
        let first = typists.connect("a", false);
        assert_eq!(typists.take(first.id, 5), Some(5));

        let second = typists.connect("a", true);
        assert_eq!(second.taken, 5);
        assert_eq!(typists.take(first.id, 3), None);
        assert_eq!(typists.take(second.id, 3), Some(8));
    }

    #[test]
    fn a_crowd_silences_nobody_and_makes_nobody_type_twice() {
        let mut typists = Typists::default();
        let staying = typists.connect("staying", false);
        for name in 0..10 * REMEMBERED {
            let passing = typists.connect(&name.to_string(), false);
            assert_eq!(passing.taken, 0);
            assert_eq!(typists.take(passing.id, 1), Some(1));
            typists.disconnect(passing.id);
        }

        assert_eq!(typists.known.len(), REMEMBERED);
        assert_eq!(typists.take(staying.id, 1), Some(1));
        assert_eq!(typists.connect("0", true).taken, UNKNOWN_COUNT);
    }
}
