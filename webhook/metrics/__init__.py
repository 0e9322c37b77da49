"""What /metrics shows. No label takes text from a request, so the series stay bounded."""
