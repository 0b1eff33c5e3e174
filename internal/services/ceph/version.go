package ceph

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mostReleasesAtOnce is how far back a release of Ceph can work with another.
const mostReleasesAtOnce = 2

var (
	// bannerPattern matches such as "ceph version 18.2.7 (6b0e988) reef (stable)", with or without a build's own ending on the number.
	bannerPattern  = regexp.MustCompile(`ceph version (\d{1,3}\.\d{1,3}\.\d{1,3})\S* \([^)]*\) ([a-z]+)`)
	versionPattern = regexp.MustCompile(`^\d{1,3}(\.\d{1,3}){0,2}$`)
)

// version is such as 18.2.7, or the start of one, such as 18.
type version []int

func parseVersion(text string) (v version, err error) {
	if !versionPattern.MatchString(text) {
		return nil, fmt.Errorf("%q is not a version of Ceph such as 18 or 18.2.7", text)
	}
	for part := range strings.SplitSeq(text, ".") {
		number, _ := strconv.Atoi(part) // it has matched
		v = append(v, number)
	}
	return v, nil
}

// parseBanner reads what a program or a daemon says that it is.
func parseBanner(banner string) (v version, release string, err error) {
	parts := bannerPattern.FindStringSubmatch(banner)
	if parts == nil {
		return nil, "", fmt.Errorf("%.100q names no version of Ceph", banner)
	}
	v, err = parseVersion(parts[1])
	return v, parts[2], err
}

func (v version) String() string {
	var parts []string
	for _, number := range v {
		parts = append(parts, strconv.Itoa(number))
	}
	return strings.Join(parts, ".")
}

// compare goes by as many numbers as both have, so 18 equals 18.2.7.
func (v version) compare(other version) int {
	shared := min(len(v), len(other))
	return slices.Compare(v[:shared], other[:shared])
}

// majorOf goes by a release's first letter, as Ceph's numbers do: pacific is 16. It is 0 for none.
func majorOf(release string) int {
	if release == "" || release == "unknown" {
		return 0
	}
	return int(release[0]-'a') + 1
}

// checkUpgradePath refuses a downgrade, and a jump that the running daemons or the map of OSDs could not follow.
func checkUpgradePath(to version, running []daemonVersion, requiredRelease string) error {
	for _, d := range running {
		switch {
		case to.compare(d.version) < 0:
			return fmt.Errorf("%v would be a downgrade, since %s runs %v", to, d.name, d.version)
		case to[0]-d.version[0] > mostReleasesAtOnce:
			return fmt.Errorf("%v is more than %d releases after %v, which %s runs; go to %d first", to, mostReleasesAtOnce, d.version, d.name, d.version[0]+mostReleasesAtOnce)
		}
	}
	if to[0]-majorOf(requiredRelease) > mostReleasesAtOnce {
		return fmt.Errorf("%v is more than %d releases after require-osd-release, which is %s; finish the earlier upgrade with ceph osd require-osd-release",
			to, mostReleasesAtOnce, requiredRelease)
	}
	return nil
}
