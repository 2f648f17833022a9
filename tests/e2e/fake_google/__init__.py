"""A fake server for Google's OAuth, Sheets v4 and Drive v3 APIs. It listens on loopback."""
