package frr

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/internal/shell"
	"github.com/daytwo/daytwo/maintenance"
)

// installScript reads $dir/install, which holds the format's version, the boot that
// it is about, a state, a process and a version. It prints the state and version.
const installScript = `[ -e "$dir/install" ] || exit 0
read -r format boot state pid version <"$dir/install" || exit
[ "$format" = 1 ] || { echo "$dir/install has the unknown format $format"; exit 1; }
[ "$boot" = "$(` + bootScript + `)" ] || exit 0
[ "$state" != running ] || [ -d "/proc/$pid" ] || state=lost
echo "$state $version"`

// recorded runs $1 and keeps the record, even if the connection is lost meanwhile.
// $2 is the state that success leaves, and $3 any version that stays pending after a failure.
const recorded = `note() { echo "1 $(` + bootScript + `) $1 $$ $IMAGE_VERSION" >"$dir/install.new" && mv "$dir/install.new" "$dir/install"; }
trap '' HUP
note running || exit
/bin/sh -c "$1" >"$dir/install.log" 2>&1
code=$?
[ $code != 0 ] || { note "$2"; exit; }
if [ -n "$3" ]; then IMAGE_VERSION=$3; note pending; else note failed; fi
tail -n 20 "$dir/install.log"
exit $code`

func record(script, after, pending string) string {
	return fmt.Sprintf("/bin/sh -c %s sh %s %s %s", shell.Quote(recorded), shell.Quote(script), after, shell.Quote(pending))
}

// The URL may hold a password, so curl reads it from its input.
const fetchScript = `printf 'url = "%s"\n' "$(printf %s "$IMAGE_URL" | sed 's/["\\]/\\&/g')" | curl -fsSLg -K - -o "$IMAGE_FILE"`

func workDir(d maintenance.Device) string {
	if dir := d.Settings[setWorkDir]; dir != "" {
		return "export dir=" + shell.Quote(dir)
	}
	return `export dir="$HOME/.daytwo"`
}

// withImage gives a script its variables, which so appear on no command line.
func withImage(d maintenance.Device, image maintenance.Image, script string) string {
	return fmt.Sprintf("%s; mkdir -p \"$dir\" || exit\nexport IMAGE_VERSION=%s IMAGE_URL=%s IMAGE_SHA256=%s IMAGE_FILE=\"$dir/image\"\n%s",
		workDir(d), shell.Quote(image.Version), shell.Quote(image.URL), shell.Quote(image.SHA256), script)
}

func command(d maintenance.Device, key string) (string, error) {
	if strings.TrimSpace(d.Settings[key]) == "" {
		return "", fmt.Errorf("%w: an upgrade needs the setting %s", maintenance.ErrRefused, key)
	}
	return d.Settings[key], nil
}

func errNoSum(image maintenance.Image) error {
	return fmt.Errorf("%w: the image %s has a URL but no sha256 to check it by", maintenance.ErrRefused, image.Version)
}

// Stage implements [maintenance.Upgrader]. An image with no URL and no
// stage_command is taken to come with the install, as from a package repository.
func (d *Driver) Stage(ctx context.Context, device maintenance.Device, image maintenance.Image) error {
	fetch := device.Settings[setStage]
	switch {
	case image.URL != "" && image.SHA256 == "":
		return errNoSum(image)
	case strings.ContainsAny(image.URL, "\r\n"):
		return fmt.Errorf("%w: the URL of image %s holds a line break", maintenance.ErrRefused, image.Version)
	case image.URL != "":
		fetch = cmp.Or(fetch, fetchScript)
	}
	return d.on(ctx, device, func(s session) error {
		matches := func() (bool, error) {
			out, err := s.must("checking the image", withImage(device, image, `[ ! -e "$IMAGE_FILE" ] || sha256sum <"$IMAGE_FILE"`))
			return image.SHA256 != "" && strings.HasPrefix(out, strings.ToLower(image.SHA256)), err
		}
		if ok, err := matches(); ok || err != nil {
			return err
		}
		if _, err := s.must("fetching the image", withImage(device, image, fetch)); err != nil || image.SHA256 == "" {
			return err
		}
		ok, err := matches()
		if err == nil && !ok {
			return fmt.Errorf("%w: the fetched image is missing or does not have the sum %s", maintenance.ErrFailed, image.SHA256)
		}
		return err
	})
}

// Install implements [maintenance.Upgrader].
func (d *Driver) Install(ctx context.Context, device maintenance.Device, image maintenance.Image) error {
	return d.setNextBoot(ctx, device, image, setInstall)
}

// Rollback implements [maintenance.Upgrader].
func (d *Driver) Rollback(ctx context.Context, device maintenance.Device, image maintenance.Image) error {
	return d.setNextBoot(ctx, device, image, setRollback)
}

func (d *Driver) setNextBoot(ctx context.Context, device maintenance.Device, image maintenance.Image, key string) error {
	script, err := command(device, key)
	if err != nil {
		return err
	}
	return d.on(ctx, device, func(s session) error {
		running, err := s.must("reading the version", cmp.Or(device.Settings[setVersion], versionScript))
		if err != nil {
			return err
		}
		last, err := s.must("reading the last install", workDir(device)+"\n"+installScript)
		if err != nil {
			return err
		}
		state, next, _ := strings.Cut(last, " ")
		after := "pending"
		if maintenance.CompareVersions(running, image.Version) == 0 {
			after = "none"
		}
		switch {
		case state == "running":
			return fmt.Errorf("an install of %s is still running", next)
		case state == "pending" && next == image.Version, after == "none" && (state == "" || state == "none"):
			return nil
		}
		if state != "pending" {
			next = ""
		}
		_, err = s.must(key, withImage(device, image, record(script, after, next)))
		return err
	})
}

// Reboot implements [maintenance.Upgrader].
func (d *Driver) Reboot(ctx context.Context, device maintenance.Device) error {
	script, err := command(device, setReboot)
	if err != nil {
		return err
	}
	return d.on(ctx, device, func(s session) error {
		replies, err := s.run("", script)
		switch {
		case err != nil || replies[0].exit == 0:
			return err
		case replies[0].exit > 128: // The shutdown itself may have ended it.
			return fmt.Errorf("%s: %s", setReboot, replies[0].complaint())
		}
		return fmt.Errorf("%w: %s: %s", maintenance.ErrFailed, setReboot, replies[0].complaint())
	})
}
