//! Statistics and exports for aqltap traces.
