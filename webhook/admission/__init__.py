"""An AdmissionReview in, a patch or a verdict out."""
