package ceph

// These are the JSON of the driver's own routes, below /v1/drivers/ceph. docs/api.md describes them.

// The names of the questions, which answer with a Status, a list of Device and a list of OSDInfo.
const (
	QueryStatus  = "status"
	QueryDevices = "devices"
	QueryOSDs    = "osds"
)

// The names of the commands. Those that take a request have a type of the same name.
const (
	CommandAddOSDs     = "add-osds"
	CommandRemoveOSDs  = "remove-osds"
	CommandZapDevice   = "zap-device"
	CommandExec        = "exec"
	CommandAdopt       = "adopt"
	CommandEnableOrch  = "enable-orch"
	CommandMoveBuckets = "move-buckets"
)

// Status is the cluster as Ceph sees it now.
type Status struct {
	FSID   string  `json:"fsid"`
	Health string  `json:"health"`
	Checks []Check `json:"checks"`
	// Managed is false for a cluster of which orchd runs only gateways.
	Managed  bool     `json:"managed"`
	Monitors []string `json:"monitors"`
	Quorum   []string `json:"quorum"`
	// Manager is empty if none is active.
	Manager     string   `json:"manager"`
	Standbys    []string `json:"standbys"`
	OSDs        int      `json:"osds"`
	OSDsUp      int      `json:"osds_up"`
	OSDsIn      int      `json:"osds_in"`
	FileSystems []string `json:"filesystems"`
	Pools       int      `json:"pools"`
	// PGs counts the placement groups by their state.
	PGs   map[string]int `json:"pgs"`
	Used  int64          `json:"used"`
	Total int64          `json:"total"`
	Racks []Rack         `json:"racks"`
}

// Check is one of Ceph's health checks that fails.
type Check struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// Rack is the OSDs below one of CRUSH's racks. The name is empty for those that are below none.
type Rack struct {
	Name   string `json:"name"`
	OSDs   int    `json:"osds"`
	OSDsUp int    `json:"osds_up"`
	Used   int64  `json:"used"`
	Total  int64  `json:"total"`
}

// Device is a disk, and whether an OSD may have it. A host that cannot be probed has one entry, with no path.
type Device struct {
	Host       string   `json:"host"`
	Path       string   `json:"path"`
	ID         string   `json:"id"`
	Serial     string   `json:"serial"`
	Size       int64    `json:"size"`
	Rotational bool     `json:"rotational"`
	Vendor     string   `json:"vendor"`
	Model      string   `json:"model"`
	Available  bool     `json:"available"`
	Reasons    []string `json:"reasons"`
	// OSD names those that have a volume on it, separated by commas.
	OSD string `json:"osd"`
}

// OSDInfo is an OSD as orchd and Ceph have it.
type OSDInfo struct {
	// ID is null until Ceph has given it one.
	ID      *int   `json:"id"`
	UUID    string `json:"uuid"`
	Service string `json:"service"`
	Host    string `json:"host"`
	Rack    string `json:"rack"`
	// State is one of osdState's, or failed, or for one that orchd does not run, foreign.
	State  string `json:"state"`
	Detail string `json:"detail"`
	// Up and In are null unless Ceph answers, and has the OSD in its map.
	Up        *bool       `json:"up"`
	In        *bool       `json:"in"`
	Class     string      `json:"class"`
	Weight    float64     `json:"weight"`
	PGs       int         `json:"pgs"`
	Used      int64       `json:"used"`
	Size      int64       `json:"size"`
	Encrypted bool        `json:"encrypted"`
	Volumes   []OSDVolume `json:"volumes"`
}

// OSDVolume has the role block, db or wal. Its path is the one that its disk had when the OSD was made.
type OSDVolume struct {
	Role   string `json:"role"`
	Disk   string `json:"disk"`
	Serial string `json:"serial"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
}

// HostDevice names a disk by its path, ID or serial.
type HostDevice struct {
	Host   string `json:"host"`
	Device string `json:"device"`
}

// AddOSDs makes OSDs of the disks. Service may name the drive group whose settings they get.
type AddOSDs struct {
	Devices []HostDevice `json:"devices"`
	Service string       `json:"service,omitempty"`
}

// RemoveOSDs names each by its ID, as osd.ID, or by its UUID.
type RemoveOSDs struct {
	OSDs    []string `json:"osds"`
	Replace bool     `json:"replace,omitempty"`
	Zap     bool     `json:"zap,omitempty"`
	Cancel  bool     `json:"cancel,omitempty"`
}

// ZapDevice wipes a disk.
type ZapDevice = HostDevice

// Exec runs the ceph command.
type Exec struct {
	Args []string `json:"args"`
}
