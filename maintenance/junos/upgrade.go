package junos

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/driverkit"
)

const imageDir = "/var/tmp"

// imageFile is where the image is, or will be, on the device.
func (s settings) imageFile(image maintenance.Image) (string, error) {
	u, err := url.Parse(image.URL)
	switch {
	case image.URL == "" || image.SHA256 == "":
		return "", driverkit.Refusef("the image %s needs a url and a sha256", image.Version)
	case err != nil || !plainWord.MatchString(u.Path) || strings.HasSuffix(u.Path, "/"):
		return "", driverkit.Refusef("the url of image %s does not end in a plain file name", image.Version)
	case strings.Contains(path.Base(u.Path), "vmhost") != s.vmhost:
		return "", driverkit.Refusef("the image %s and the setting %s disagree on whether this is a VM host", path.Base(u.Path), setVMHost)
	case strings.HasPrefix(image.URL, "/"):
		return u.Path, nil
	}
	return path.Join(imageDir, path.Base(u.Path)), nil
}

// requestName gives the name of a software request, which differs on a VM host.
func (s settings) requestName(action string) string {
	if s.vmhost {
		return "request-vmhost-" + action
	}
	return "request-" + action
}

// packageArguments names a package to install, or to go back to.
func (s settings) packageArguments(name string) string {
	if s.noValidate {
		return tag("package-name", name) + "<no-validate/>"
	}
	return tag("package-name", name)
}

func (s settings) installRequest(file string) string {
	return fmt.Sprintf("<%s>%s</%[1]s>", s.requestName("package-add"), s.packageArguments(file))
}

func (s settings) rebootRequest(version string) string {
	if isEvolved(version) {
		return evolvedReboot
	}
	return "<" + s.requestName("reboot") + "/>"
}

func (s session) previewUpgrade(image maintenance.Image, stageOnly bool) ([]string, error) {
	file, err := s.settings.imageFile(image)
	if err != nil {
		return nil, err
	}
	version, err := s.version()
	if err != nil {
		return nil, err
	}
	fetch := "fetch and check " + file
	if s.settings.routingInstance != "" {
		fetch += ", through the routing instance " + s.settings.routingInstance
	}
	if stageOnly {
		return []string{fetch}, nil
	}
	return []string{fetch, s.settings.installRequest(file), s.settings.rebootRequest(version)}, nil
}

// Stage implements [maintenance.Upgrader]. The device fetches the URL itself. A URL
// that is a path names a file that is already there.
func (d *Driver) Stage(ctx context.Context, device maintenance.Device, image maintenance.Image) error {
	return d.onClaimed(ctx, device, func(s session) error {
		file, err := s.settings.imageFile(image)
		if err != nil {
			return err
		}
		s.imageURL = image.URL
		present, err := s.hasSum(file, image.SHA256)
		if err != nil || present {
			return err
		}
		if file != image.URL {
			if err := s.fetch(image.URL, file); err != nil {
				return err
			}
			present, err = s.hasSum(file, image.SHA256)
			if err != nil || present {
				return err
			}
		}
		return errWrongImage(file, image)
	})
}

func errWrongImage(file string, image maintenance.Image) error {
	return fmt.Errorf("%w: %s is missing or does not have the sum %s", maintenance.ErrFailed, file, image.SHA256)
}

// onClaimed is on, for work that must not touch a device which another run has drained.
func (d *Driver) onClaimed(ctx context.Context, device maintenance.Device, do func(session) error) error {
	return d.withSession(ctx, device, func(s session) error {
		if err := s.checkClaim(); err != nil {
			return err
		}
		return do(s)
	})
}

func (s session) hasSum(file, sum string) (bool, error) {
	reply, err := s.ask("<get-sha256-checksum-information>" + tag("path", file) + "</get-sha256-checksum-information>")
	if err != nil {
		return false, err
	}
	return strings.EqualFold(reply.first("checksum").get(), sum), nil
}

func (s session) fetch(source, file string) error {
	storage, err := s.do(`<get-system-storage/>`)
	if err != nil {
		return err
	}
	needed := s.settings.minFreeMB
	if free := freeMB(storage, imageDir); free < needed {
		return driverkit.Refusef("%s has %d MB free and needs %d; clean it up, or set %s", imageDir, free, needed, setMinFree)
	}
	arguments := tag("source", source) + tag("destination", file)
	if s.settings.routingInstance != "" {
		arguments += tag("routing-instance", s.settings.routingInstance)
	}
	_, err = s.do("<file-copy>" + arguments + "</file-copy>")
	if err != nil {
		return fmt.Errorf("fetching the image: %w", err)
	}
	return nil
}

// freeMB reads the file system that is mounted closest to dir. Space that is not shown is not free.
func freeMB(storage *element, dir string) int64 {
	const blocksPerMB = 2048
	var blocks int64
	longest := -1
	for _, fs := range storage.all("filesystem") {
		mount := strings.TrimPrefix(fs.get("mounted-on"), "/.mount")
		mount = strings.TrimSuffix(mount, "/")
		if strings.HasPrefix(dir+"/", mount+"/") && len(mount) > longest {
			longest = len(mount)
			blocks, _ = fs.number("available-blocks")
		}
	}
	return blocks / blocksPerMB
}

// Install implements [maintenance.Upgrader]. Only ctx limits its time.
func (d *Driver) Install(ctx context.Context, device maintenance.Device, image maintenance.Image) error {
	return d.onClaimed(ctx, device, func(s session) error {
		file, err := s.settings.imageFile(image)
		if err != nil {
			return err
		}
		if err := s.checkHardware(); err != nil {
			return err
		}
		// Days may have passed since the staging.
		present, err := s.hasSum(file, image.SHA256)
		if err != nil {
			return err
		}
		if !present {
			return errWrongImage(file, image)
		}
		reply, err := s.do(s.settings.installRequest(file))
		if err != nil || reportsInstalled(reply) {
			return err
		}
		return s.confirmInstall(reply)
	})
}

// reportsInstalled judges a reply that reports no failure. Some releases give no
// package-result, and only say what the next boot runs.
func reportsInstalled(reply *element) bool {
	announces := func(e *element) bool { return strings.Contains(e.text, "will become active at next reboot") }
	return reply.first("package-result") != nil || slices.ContainsFunc(reply.all("output"), announces)
}

// confirmInstall asks the device about an install whose reply did not say how it ended.
func (s session) confirmInstall(reply *element) error {
	version, err := s.version()
	if err != nil {
		// The install may have happened, so this must not count as a known failure.
		return fmt.Errorf("the install gave no result, and cannot be read back: %s", err.Error())
	}
	now, err := s.readInstall(version)
	switch {
	case err != nil:
		return err
	case now.state == maintenance.InstallPending:
		return nil
	case now.state == maintenance.InstallNone && now.unknown == "":
		return fmt.Errorf("%w: the install gave no result, and none is pending: %s", maintenance.ErrFailed, endOfOutput(reply))
	}
	return fmt.Errorf("the install reports neither success nor failure: %s", endOfOutput(reply))
}

// Reboot implements [maintenance.Upgrader].
func (d *Driver) Reboot(ctx context.Context, device maintenance.Device) error {
	return d.onClaimed(ctx, device, func(s session) error {
		version, err := s.version()
		if err != nil {
			return err
		}
		reply, err := s.do(s.settings.rebootRequest(version))
		if isEvolved(version) && isUnknownRequest(reply) {
			_, err = s.do(olderEvolvedReboot)
		}
		return err
	})
}
