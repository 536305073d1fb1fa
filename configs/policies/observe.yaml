# Diagnoses, and says what it would do, but never kills or retries.
version: 1
observe: true
