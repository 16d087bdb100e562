"""Real brokers, wires and daemons for the tests and the benchmarks."""
