/** In a test run memory is plentiful and cores are not. These settings save CPU time, and change no behaviour. */

/** Collect garbage less often, and keep no thread spinning for work. */
export const GO_RUNTIME = { GOGC: '400', GOMAXPROCS: '1' };

/** For a Node process that ends too soon to repay V8's optimiser or a collector's threads. */
export const SHORT_LIVED = ['--no-opt', '--single-threaded-gc', '--min-semi-space-size=8'];
