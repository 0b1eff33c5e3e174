# shellcheck shell=bash
# Prints what a host has of the services db and keeper. The first word of each line says what the rest is.
shopt -s nullglob dotglob

tag() { while read -r line; do echo "$1 $line"; done; }

# notes SERVICE prints what its daemon has noted, and nothing if that is not started.
notes() {
	while :; do
		case $(systemctl show --property=SubState,NRestarts "orchd-$1.vm1.0") in
		NRestarts=[1-9]* | *=auto-restart* | *=failed*) echo 'it has crashed' && return ;;
		*=dead*) return ;;
		esac
		[ -e "/run/$1.seen" ] && cat "/run/$1.seen" && return
		sleep 0.2
	done
}

cd /var/lib/orchd-host || exit
# With the lock, this is no fence that is still on its way to the disk.
flock lock cat fence | tag fence
notes db | tag db
notes keeper | tag keeper
for trace in /etc/systemd/system/{,multi-user.target.wants/}orchd-db* daemons/*db* owners/*.db.* /srv/data/*db*; do
	echo "trace $trace"
done
[ ! -e /srv/data/db.0 ] || { echo 'data folder' && find /srv/data/db.0 -type f -exec sha256sum -- {} + | tag data; }
