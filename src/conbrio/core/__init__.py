"""What every part stands on: errors, files, memory, random streams, threads and compilation."""
