"""A model of Oracle and LogMiner, which the ODBC driver in driver.c connects the program to.

It is model-written from Oracle's manuals and other projects' notes. It was never compared with a
real server, so it shows that the program agrees with our reading of those, and no more.
"""
