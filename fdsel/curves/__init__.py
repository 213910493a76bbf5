"""The input boundary: whatever users pass becomes float64 values on an ascending axis."""
