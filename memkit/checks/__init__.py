"""What is wrong with a memory. `check.py` lists the families of findings, a module each."""
