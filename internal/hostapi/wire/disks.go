package wire

import "time"

const (
	// DiskProbeLimit is how long the disks of a host, which are probed side by side, have to answer.
	DiskProbeLimit = 15 * time.Second
	// DiskHead is the length of ProbedDisk.Head.
	DiskHead = 64
	// MaxDiskID is the length of the longest ProbedDisk.ID.
	MaxDiskID = 200
)

// The kinds of disk, as spec.DiskKind spells them.
const (
	DiskPlain     = "disk"
	DiskLoop      = "loop"
	DiskMultipath = "multipath"
	DiskUSB       = "usb"
	DiskRBD       = "rbd"
	DiskNBD       = "nbd"
	DiskZRAM      = "zram"
)

// DiskProbe has a host's disks, in the order of their kernel names.
type DiskProbe struct{ Disks List[ProbedDisk] }

// ProbedDisk is a whole block device and what it holds. Its fields are as in spec.Disk.
type ProbedDisk struct {
	Path          string
	Aliases       List[string] `json:",omitempty"`
	ID, Serial    string
	IDFile, IDSum string

	Kind                            string
	Vendor, Model                   string
	Size                            int64
	Rotational, Removable, ReadOnly bool

	Signatures, Partitions List[string] `json:",omitempty"`
	Holders, Mounts        List[string] `json:",omitempty"`
	Swap, Busy             bool
	Head                   []byte
	Failure                string `json:",omitempty"`
}
