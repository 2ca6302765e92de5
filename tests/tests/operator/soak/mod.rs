//! The seeded fault suite: clients work without a pause while everything around them breaks.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `scenario` | The test: it starts the clients, lets the faults strike, and checks what is left |
//! | `workload` | A workspace, and what its clients have seen |
//! | `streams`, `calls` | The clients: they type and watch lines, and repeat runs, prompts and jobs by id |
//! | `endings` | The jobs and turns that have ended, whose records must last |
//! | `round`, `chaos` | Faults in the operator, the API server, the chart, the archive, the volumes and the pods |
//! | `checks`, `leaks`, `records` | What must be true afterwards |
//!
//! `make test` runs one round of every fault, and `make soak` more. The seed decides the faults, their order and their
//! lengths; how they interleave with the clients differs from run to run.

mod calls;
mod chaos;
mod checks;
mod endings;
mod leaks;
mod records;
mod round;
mod scenario;
mod streams;
mod workload;
