package spec

// Disk is a whole block device of a host, as one probe found it. The text in it comes from the host.
type Disk struct {
	// Path has the kernel's name, which may change at a reboot. Aliases are the links to it below /dev/disk and /dev/mapper.
	Path    string
	Aliases []string
	// ID lasts: it is the WWN, or else the serial, or for a loop device its file. It is empty if the disk has none of them.
	// It has only letters, digits and _.:+-, and at most 200 of them.
	ID string
	// Serial is as on the disk's label. It may be empty.
	Serial string
	// IDFile is the file in sysfs that the ID comes from, and IDSum the SHA-256 of its content, in hex.
	// With these, a script can check that Path is still this disk.
	IDFile, IDSum string

	Kind          DiskKind
	Vendor, Model string
	Size          int64
	Rotational    bool
	Removable     bool
	ReadOnly      bool

	// Signatures are libblkid's names for all that it finds, such as ext4, gpt, swap and LVM2_member.
	Signatures []string
	// Partitions has their kernel names.
	Partitions []string
	// Holders, Mounts and Swap are those of the disk and of its partitions. Holders are the devices that are built on them.
	Holders, Mounts []string
	Swap            bool
	// Busy is set if the disk cannot be opened exclusively.
	Busy bool
	// Head is its first DiskHead bytes, for the labels that libblkid does not explain.
	Head []byte
	// Failure says why it could not be probed, so that nothing is known of what it holds.
	Failure string
}

// DiskHead is the length of Disk.Head.
const DiskHead = 64

// DiskKind says what is behind a block device.
type DiskKind string

// The kinds.
const (
	DiskPlain     DiskKind = "disk"
	DiskLoop      DiskKind = "loop"
	DiskMultipath DiskKind = "multipath"
	DiskUSB       DiskKind = "usb"
	DiskRBD       DiskKind = "rbd"
	DiskNBD       DiskKind = "nbd"
	DiskZRAM      DiskKind = "zram"
)
