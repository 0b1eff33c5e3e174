# Settings of "orchd serve". A flag or an ORCHD_* variable wins over this file.
# After a change: systemctl restart orchd

# This server's name in the cluster, fixed at its first start. The default is the short host name.
#name: s1

# Where the API and Raft listen.
#listen: ":7440"

# HOST or HOST:PORT at which the other servers and orchctl reach this one. The default is the host name.
#advertise: s1.example.com

# The state and the keys. For another folder, the unit also needs it in ReadWritePaths=.
#data_dir: /var/lib/orchd

# This server's own backups: the time between two, or off; how many to keep; and where.
# For a folder outside the data folder, the unit also needs it in ReadWritePaths=.
#backup_interval: 6h
#backup_keep: 8
#backup_dir: /var/lib/orchd/backups

# text or json; and debug, info, warn or error.
#log_format: text
#log_level: info

# A server starts a cluster of its own unless it has a token from "orchctl cluster join-token" at its first start.
# Anyone can read this file, so put the token in /etc/default/orchd, mode 0600, as ORCHD_JOIN=TOKEN.
