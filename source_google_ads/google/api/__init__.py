"""The HTTP client of the Google Ads API, and its errors."""
