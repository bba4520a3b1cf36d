"""Files, cores and memory: what every other package needs from the machine."""
