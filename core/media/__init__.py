"""Files and streams as timed frames and 16 kHz sound."""
