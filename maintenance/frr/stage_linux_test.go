package frr_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daytwo/daytwo/maintenance"
	"github.com/daytwo/daytwo/maintenance/frr/frrtest"
)

// An imageStore is a switch whose commands work on files of its own, and count what they fetch.
type imageStore struct {
	lab
	device maintenance.Device
	home   string
}

func newImageStore(l lab) imageStore {
	home := l.exec("spine1", "mktemp -d /run/node/store.XXXXXX")
	l.exec("spine1", "cd "+home+"; echo 1.0 >version; echo good >source; : >fetches; : >next")
	device := l.withSettings("spine1", map[string]string{
		"work_dir":         home + "/work dir",
		"version_command":  "cat " + home + "/version",
		"stage_command":    "cd " + home + `; echo >>fetches; { echo "$IMAGE_VERSION"; cat source; } >"$IMAGE_FILE"`,
		"install_command":  `cp "$IMAGE_FILE" ` + home + "/next",
		"rollback_command": `cp "$IMAGE_FILE" ` + home + "/next",
	})
	return imageStore{lab: l, device: device, home: home}
}

func (s imageStore) shell(script string) string {
	s.t.Helper()
	return s.exec("spine1", "cd "+s.home+"; "+script)
}

func (s imageStore) stage(run string, image maintenance.Image) {
	s.t.Helper()
	s.ok(s.driver.Stage(s.as(run, ""), s.device, image))
}

// upgrade also does what the reboot would, and lets a week pass.
func (s imageStore) upgrade(image maintenance.Image) {
	s.t.Helper()
	s.stage("upgrade", image)
	s.ok(s.driver.Install(s.t.Context(), s.device, image))
	s.shell(`head -n 1 next >version; rm "work dir/install"; touch -d '7 days ago' "work dir"/image-*`)
}

func (s imageStore) expect(fetches int, next string) {
	s.t.Helper()
	s.same("the number of fetches", fmt.Sprint(fetches), s.shell("wc -l <fetches"))
	s.same("the image of the next boot", next, s.shell("xargs <next"))
}

func version(v string) maintenance.Image { return maintenance.Image{Version: v} }

// An image is fetched again only if the copy cannot be trusted, and the earlier image is kept for a rollback.
func TestStagingAndRollback(t *testing.T) {
	l := start(t, 2, frrtest.Options{BootTime: time.Second})
	run := func(name string, test func(*testing.T, imageStore)) {
		l.run(name, func(t *testing.T, l lab) { test(t, newImageStore(l)) })
	}
	summed := maintenance.Image{Version: "2.0", SHA256: fmt.Sprintf("%X", sha256.Sum256([]byte("2.0\ngood\n")))}

	for name, image := range map[string]maintenance.Image{"with a sum": summed, "without a sum": version("2.0")} {
		run("a later run does not fetch again, "+name, func(_ *testing.T, s imageStore) {
			s.stage("stage", image)
			s.shell(`touch -d '7 days ago' "work dir"/image-*`)
			s.upgrade(image)
			s.expect(1, "2.0 good")
		})
		run("a file that has changed is fetched again, "+name, func(_ *testing.T, s imageStore) {
			s.stage("stage", image)
			s.shell(`for f in "work dir"/image-*/image; do echo damaged >"$f"; done`)
			s.upgrade(image)
			s.expect(2, "2.0 good")
		})
	}
	run("another command fetches again", func(_ *testing.T, s imageStore) {
		s.stage("stage", version("2.0"))
		s.device.Settings["stage_command"] += `; echo patched >>"$IMAGE_FILE"`
		s.upgrade(version("2.0"))
		s.expect(2, "2.0 good patched")
	})
	run("half a fetch is not taken for the image", func(t *testing.T, s imageStore) {
		s.shell("mv source away")
		if err := s.driver.Stage(t.Context(), s.device, version("2.0")); !errors.Is(err, maintenance.ErrFailed) {
			t.Errorf("got %v", err)
		}
		s.shell("mv away source")
		s.upgrade(version("2.0"))
		s.expect(2, "2.0 good")
	})
	run("a command that leaves no file to check runs once in each run", func(_ *testing.T, s imageStore) {
		s.device.Settings["stage_command"] = "echo >>" + s.home + "/fetches"
		s.device.Settings["install_command"] = `echo "$IMAGE_VERSION" >` + s.home + "/next"
		s.stage("stage", version("2.0"))
		s.upgrade(version("2.0"))
		s.expect(2, "2.0")
	})
	run("two runs at once fetch one copy", func(_ *testing.T, s imageStore) {
		s.device.Settings["stage_command"] = "sleep 1; " + s.device.Settings["stage_command"]
		errs := make([]error, 2)
		var staging sync.WaitGroup
		for i := range errs {
			driver := s.newDriver()
			staging.Go(func() { errs[i] = driver.Stage(s.as(fmt.Sprint("run", i), ""), s.device, version("2.0")) })
		}
		staging.Wait()
		s.ok(errors.Join(errs...))
		s.expect(1, "")
	})
	run("an image without a sum may be mended after it was installed", func(_ *testing.T, s imageStore) {
		s.upgrade(version("2.0"))
		s.shell("echo 1.0 >version; echo mended >source")
		s.upgrade(version("2.0"))
		s.expect(2, "2.0 mended")
	})
	run("the earlier image outlasts an upgrade and later staging", func(t *testing.T, s imageStore) {
		s.upgrade(version("1.5"))
		s.upgrade(summed)
		s.upgrade(version("3.0"))
		s.stage("later", version("4.0"))
		s.shell("rm source")
		s.ok(s.driver.Rollback(t.Context(), s.device, version("2.0")))
		s.expect(4, "2.0 good")
		s.same("the images that are left", "2.0 3.0 4.0", s.shell(`head -qn 1 "work dir"/image-*/image | sort | xargs`))
	})
	run("a rollback replaces a pending install, and fetches what it lacks", func(t *testing.T, s imageStore) {
		s.upgrade(version("2.0"))
		s.ok(s.driver.Install(t.Context(), s.device, version("3.0")))
		for range 2 {
			s.ok(s.driver.Rollback(t.Context(), s.device, version("1.0")))
		}
		s.expect(3, "1.0 good")
	})
	run("a rollback is previewed, and changes nothing", func(t *testing.T, s imageStore) {
		s.upgrade(version("2.0"))
		before := s.shell("find . | sort")
		preview, err := s.driver.Preview(t.Context(), s.device, maintenance.Work{Rollback: new(version("1.0"))})
		s.ok(err)
		want := "$ " + s.device.Settings["rollback_command"] + "\n$ " + s.device.Settings["reboot_command"]
		if !strings.HasSuffix(preview, want) {
			t.Errorf("got\n%s", preview)
		}
		s.same("the files", before, s.shell("find . | sort"))
	})
	run("the preview of staging shows no install", func(t *testing.T, s imageStore) {
		preview, err := s.driver.Preview(t.Context(), s.device, maintenance.Work{Image: &summed, StageOnly: true})
		s.ok(err)
		s.same("the preview", "$ "+s.device.Settings["stage_command"], preview)
	})
	for _, missing := range []string{"rollback_command", "reboot_command", "stage_command"} {
		run("a rollback is refused without "+missing, func(t *testing.T, s imageStore) {
			s.upgrade(version("2.0"))
			work := maintenance.Work{Drain: true, Rollback: new(version("1.0")), Undrain: true}
			s.ok(s.driver.Check(t.Context(), s.device, work))
			delete(s.device.Settings, missing)
			if err := s.driver.Check(t.Context(), s.device, work); !errors.Is(err, maintenance.ErrRefused) {
				t.Errorf("got %v", err)
			}
		})
	}
}
