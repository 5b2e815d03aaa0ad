"""From an address or an archive to a folder of files, in the cache."""
