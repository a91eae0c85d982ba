"""All that is not shipped: the sandbox, the test harness, the demo and the benchmarks."""
