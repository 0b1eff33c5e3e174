# shellcheck shell=sh
# shellcheck disable=SC2154 # key, the cluster's public key, comes from the test
# What the SSH tests may call on a host that they have booted.

# run_sshd is pid 1 of a host that has no systemd, which takes far less to start.
run_sshd() {
	for type in ed25519 ecdsa; do
		[ -e /etc/ssh/ssh_host_${type}_key ] || new_key $type /etc/ssh/ssh_host_${type}_key
	done
	mkdir /run/sshd
	/usr/sbin/sshd -E /var/log/sshd
	while :; do sleep 600 & wait; done
}

await_sshd() {
	until [ -s /run/sshd.pid ]; do sleep 0.05; done
}

await_systemd() {
	until systemctl is-system-running 2>/dev/null | grep -q 'running\|degraded'; do sleep 0.2; done
}

# trust USER LINE
trust() {
	home=$(grep "^$1:" /etc/passwd | cut -d: -f6)
	mkdir -p "$home/.ssh"
	printf '%s\n' "$2" >"$home/.ssh/authorized_keys"
	chown -R "$1" "$home/.ssh"
}

# account NAME [FLAG]... makes a user who trusts the cluster's key.
account() {
	useradd -m -p '*' -s /bin/bash "$@"
	trust "$1" "$key"
}

sudoer() {
	account "$@"
	echo "$1 ALL=(ALL) NOPASSWD: ALL" >"/etc/sudoers.d/$1"
}

restart_sshd() {
	if [ -d /run/systemd/system ]; then
		systemctl restart ssh
		return
	fi
	kill "$(cat /run/sshd.pid)"
	while [ -e /run/sshd.pid ]; do sleep 0.05; done
	/usr/sbin/sshd -E /var/log/sshd
	await_sshd
}

# configure LINE... adds to sshd's settings.
configure() {
	printf '%s\n' "$@" >>/etc/ssh/sshd_config.d/test.conf
	restart_sshd
}

no_sftp() {
	sed -i /^Subsystem/d /etc/ssh/sshd_config
	restart_sshd
}

# only_from HOST refuses logins from anywhere else.
only_from() {
	configure "AllowUsers *@$(getent ahostsv4 "$1" | awk '{ print $1; exit }')"
}

await_port() {
	until ss -Hltn "sport = :$1" | grep -q .; do sleep 0.05; done
}

# second_sshd PORT [FLAG]...
second_sshd() {
	/usr/sbin/sshd -o PidFile=none -p "$@"
	await_port "$1"
}

# signal_logins SIGNAL reaches the processes of open connections, and not those that listen.
signal_logins() {
	pkill "-$1" -f '^sshd: [a-z0-9]+( |@|$)' || [ $? = 1 ]
}

# new_key TYPE FILE [FLAG]...
new_key() {
	type=$1 file=$2
	shift 2
	rm -f "$file" "$file.pub"
	ssh-keygen -q -N '' -t "$type" -f "$file" "$@"
}

change_host_key() {
	new_key ed25519 /etc/ssh/ssh_host_ed25519_key
	restart_sshd
	signal_logins KILL
}

# shim NAME LINE puts a program ahead of the real one.
shim() {
	printf '#!/bin/sh\n%s\n' "$2" >"/usr/local/bin/$1"
	chmod 755 "/usr/local/bin/$1"
}
