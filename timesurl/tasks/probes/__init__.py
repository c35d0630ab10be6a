"""The paper's probes: the read-out that each protocol uses for an encoder that brings none."""
