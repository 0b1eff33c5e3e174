package importer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestACSVReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "name,addr,rack,datacenter,labels,user,port\nh1,192.0.2.1,01,Zürich,mds disk=ssd,ops,2222\nh2,,r2,,,,\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":           clean,
		"other titles":    swap("name,addr", "Host Name,PRIMARY_IP", "datacenter", "Site"),
		"Excel in Europe": "sep=;\r\n" + swap(",", ";", "\n", "\r\n"),
		"Unicode text":    utf16,
		"old Mac":         "\ufeff" + swap("\n", "\r", "ü", "u\u0308"),
		"titles":          "Name,Our \"fleet\n,,,\n\n" + swap("\nh2", "\n,,,,,,\n\n# spare\nh2"),
		"empty column":    ";" + swap(",", ";", "\nh", "\n;h"),
		"row numbers":     "#," + swap("\nh1", "\n1,h1", "\nh2", "\n2,h2"),
		"padded":          swap(",", " ,\u00a0 ", "=", " = "),
		"joined":          clean + "\ufeff" + clean,
		"short row":       swap("r2,,,,", "r2"),
		"placeholders":    swap("h2,,r2,,", "h2,—,r2,N/A,", "2222", "2222.0"),
		"prefix":          swap("192.0.2.1", "192.0.2.1/24"),
		"port in addr":    swap("192.0.2.1", "192.0.2.1:2222", ",2222", ","),
		"other columns":   swap("port\n", "port,notes,password\n", "2222", `2222,19" rack,hunter2`),
	} {
		r := tree{"hosts": text}.mustRead(t)
		assert.Equal(t, []string{"h1 addr=192.0.2.1 user=ops port=2222 rack=01 dc=Zürich labels=disk=ssd,mds", "h2 rack=r2"}, hosts(r), name)
		assert.Empty(t, r.Problems, name)
		assert.Empty(t, r.Warnings, name)
	}
}

func TestANetBoxExport(t *testing.T) {
	r := tree{"hosts": `Name,Status,Tenant,Site,Location,Rack,Role,Type,IP Address,IPv4 Address,IPv6 Address,Comments,Tags
Ceph Node 1,Active,,DM Akron,Row 1,Comms closet,Server,R640,2001:db8::1/64,192.0.2.1/24,2001:db8::1/64,"two
lines","Ceph MDS,ssd,Größe=sehr groß"
h2,Planned,,DM Akron,,R2,Server,R640,,192.0.2.2/24,,,Ceph MDS
,Active,,DM Akron,,R2,Patch Panel,48-port,,,,,
Spare Switch,Active,,DM Akron,,R2,Switch,C9200,,,,,
`}.mustRead(t)
	assert.Equal(t, []string{
		"Ceph-Node-1 addr=2001:db8::1 rack=Comms closet dc=DM Akron labels=Ceph-MDS,Gro-e=sehr-gro,ssd",
		"h2 addr=192.0.2.2 rack=R2 dc=DM Akron labels=Ceph-MDS",
	}, hosts(r))
	assert.Empty(t, r.Problems)
	assertStarts(t, r.Warnings,
		`hosts:5: "" is left out, because its role is "Patch Panel"`, `hosts:6: "Spare Switch" is left out`,
		`hosts:2: "Ceph Node 1" is not a host name, and becomes Ceph-Node-1`, `hosts:2: tag "Ceph MDS" is not a valid label, and becomes Ceph-MDS`,
		`hosts:2: tag "Größe=sehr groß"`, `hosts:4: the status of "h2" is planned`)
}

func TestAnAmbiguousRowIsNamedAndTheRestAreTaken(t *testing.T) {
	r := tree{"hosts": `name,ip,address,labels,port
n[1:2]
a,192.0.2.1,1 Main St,,
b,,,mds,hunter2,22
c,192.0.2.010
d,192.0.2.4:22,,,23
e,,,rack=r1
f,,,x=1 x=2
g[1:2],192.0.2.7
h,192.0.2.8 192.0.2.9
i,192.0.2.10
i,192.0.2.11
`}.mustRead(t)
	assert.Equal(t, []string{"n1", "n2"}, hosts(r))
	assertStarts(t, problems(r),
		"hosts:4 : the row has 6 cells and the header 5",
		`hosts:3 a: columns "ip" and "address" differ`,
		`hosts:5 c: addr "192.0.2.010" is not an IPv4 address`,
		`hosts:6 d: the row has both port 22 and port "23"`,
		"hosts:7 e: label rack=r1 would not place the host",
		`hosts:8 f: label x is given as both "1" and "2"`,
		"hosts:9 : a range of names cannot share one address",
		`hosts:10 h: addr "192.0.2.8 192.0.2.9" is neither`,
		"hosts:12 i: it is also at hosts:11")
}

func TestRackFromNamesAColumn(t *testing.T) {
	files := tree{"hosts": "name,Rack,Cabinet No,Adrress\nh1,r1,c1,192.0.2.1"}
	r, err := files.read(t, Options{RackFrom: "cabinet_no"})
	require.NoError(t, err)
	assert.Equal(t, []string{"h1 rack=c1"}, hosts(r))
	assertStarts(t, r.Warnings, `hosts:1: column "Adrress" is not read (did you mean`)

	r, err = files.read(t, Options{RackFrom: "row"})
	require.NoError(t, err)
	assert.Contains(t, r.Warnings, "hosts:1: there is no column row, which --rack-from names")
}
