"""The sniff cycle and its signal processing. No I/O and no clock."""
