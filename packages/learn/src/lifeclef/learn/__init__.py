"""What every task shares: methods, cross-validation, calibration, models and workers."""
