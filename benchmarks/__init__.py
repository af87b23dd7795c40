"""memkit beside its peers. Run `make bench`; docs/measurements.md has the method."""
