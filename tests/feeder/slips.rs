//! A mistake on the command line or in a file costs nothing.
