"""All that talks to Google: the API's client, and the directory of accounts."""
