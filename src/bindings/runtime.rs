//! Runs jobs on a pool of threads, while the calling thread watches for Ctrl-C and reports progress.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::Budget;

const POLL: Duration = Duration::from_millis(100);

pyo3::import_exception!(raresieve.errors, InputError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::File { .. } => InputError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

#[pyclass(frozen)]
pub struct Runtime {
    pool: ThreadPool,
    /// Called with the share of the current job that is done.
    progress: Py<PyAny>,
    budget: Option<Arc<Budget>>,
    cancelled: AtomicBool,
}

#[pymethods]
impl Runtime {
    /// With 0 threads: `RAYON_NUM_THREADS`, or else the CPUs that the process may use.
    #[new]
    fn new(
        threads: usize,
        progress: Py<PyAny>,
        budget: Option<(usize, PathBuf)>,
    ) -> PyResult<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(Self {
            pool: pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?,
            progress,
            cancelled: AtomicBool::new(false),
            budget: budget.map(|(bytes, scratch)| Arc::new(Budget::new(bytes, scratch))),
        })
    }

    /// For jobs that were started by other threads, which get no signals.
    fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    #[getter]
    fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }
}

impl Runtime {
    pub fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Control) -> Result<T> + Send,
    ) -> PyResult<T> {
        let control = &Control::within(self.budget.clone());
        let go_on = || if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) };
        go_on()?;
        let watch = |py: Python| {
            go_on()?;
            py.check_signals()?;
            self.progress.call1(py, (control.fraction(),))
        };
        py.detach(|| {
            let (sender, receiver) = channel();
            self.pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(job(control))));
                loop {
                    match receiver.recv_timeout(POLL) {
                        Ok(outcome) => return Ok(control.advance(0).and(outcome)?),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(watch).inspect_err(|_| control.cancel())?;
                        }
                        // The job panicked, and the scope passes that on.
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled.into()),
                    }
                }
            })
        })
    }
}
