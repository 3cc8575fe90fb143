package fuel

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/daytwo/daytwo/internal/shell"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

// fillIn fills in {CLUSTER_ID} and its kind. As in Fuel, one unknown name leaves the whole text alone.
func (p *planner) fillIn(j *job) {
	ssl, _ := p.shared["public_ssl"].(map[string]any)
	hostname, _ := ssl["hostname"].(string)
	values := map[string]string{"{CLUSTER_ID}": strconv.Itoa(p.ID), "{MASTER_IP}": p.MasterIP, "{OPENSTACK_VERSION}": p.Release.Version, "{CN_HOSTNAME}": hostname}
	known := func(name string) bool { _, ok := values[name]; return ok }
	j.transfers = slices.Clone(j.transfers)
	texts := []*string{&j.cwd, &j.cmd, &j.manifest, &j.modules, &j.data}
	for i := range j.transfers {
		texts = append(texts, &j.transfers[i].src, &j.transfers[i].dst)
	}
	for _, text := range texts {
		names := placeholder.FindAllString(*text, -1)
		if strangers := slices.DeleteFunc(slices.Clone(names), known); len(strangers) > 0 {
			if len(strangers) < len(names) {
				p.warnings = append(p.warnings, j.warning("%s is unknown, so nothing in that text is filled in", strangers[0]))
			}
			continue
		}
		*text = placeholder.ReplaceAllStringFunc(*text, func(name string) string {
			if !shell.Inert(values[name]) && slices.Contains(j.active, true) {
				p.fail(j, "it needs %s, which the environment leaves empty or is not one plain word", name)
			}
			return values[name]
		})
	}
}
