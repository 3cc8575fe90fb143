package fuel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/statefile"
)

// A Store keeps a [Manager]'s records, which are JSON and hold the plugins' settings.
// It is safe for concurrent use, and serves one Manager at a time.
type Store interface {
	// Load returns the records whose keys begin with prefix.
	Load(ctx context.Context, prefix string) (map[string][]byte, error)
	// Save writes all of the records or none, and returns once they would survive a
	// crash. A nil record is deleted.
	Save(ctx context.Context, records map[string][]byte) error
}

const storeVersion = 3

// The kinds of record. A key is the kind and then numbers, each ended by a slash.
const (
	keyHeader       = "header/"
	keyPlugin       = "plugin/"       // by plugin
	keyFiles        = "files/"        // by plugin
	keyPieceCount   = "piece_count/"  // by plugin
	keyPiece        = "piece/"        // by plugin and piece
	keyAssignment   = "assignment/"   // by environment and plugin
	keyDeployment   = "deployment/"   // by deployment
	keyResult       = "result/"       // by deployment and step
	keyNotification = "notification/" // by notification
)

// header has the last id of each kind, so that none is used again.
type header struct {
	Version      int `json:"version"`
	Plugin       int `json:"plugin"`
	Deployment   int `json:"deployment"`
	Notification int `json:"notification"`
}

func key(kind string, ids ...int) string {
	for _, id := range ids {
		kind += fmt.Sprintf("%010d/", id)
	}
	return kind
}

// load returns records in the order of their ids.
func load[T any](ctx context.Context, s Store, kind string, ids ...int) ([]T, error) {
	records, err := s.Load(ctx, key(kind, ids...))
	if err != nil {
		return nil, err
	}
	all := make([]T, len(records))
	for i, k := range slices.Sorted(maps.Keys(records)) {
		if err := json.Unmarshal(records[k], &all[i]); err != nil {
			return nil, fmt.Errorf("the plugin store's record %s is damaged: %w", k, err)
		}
	}
	return all, nil
}

func loadOne[T any](ctx context.Context, s Store, kind string, id int) (T, error) {
	var none T
	all, err := load[T](ctx, s, kind, id)
	if err != nil {
		return none, err
	}
	if len(all) == 0 {
		return none, fmt.Errorf("%w: %s %d", ErrNotFound, strings.TrimSuffix(kind, "/"), id)
	}
	return all[0], nil
}

func loadHeader(ctx context.Context, s Store) (header, error) {
	headers, err := load[header](ctx, s, keyHeader)
	if err != nil {
		return header{}, err
	}
	if len(headers) > 0 {
		return headers[0], statefile.CheckVersion("plugin store", headers[0].Version, storeVersion)
	}
	// With no header, ids would be given out again over the records that are left.
	others, err := s.Load(ctx, "")
	if err != nil {
		return header{}, err
	}
	if len(others) > 0 {
		return header{}, errors.New("the plugin store is damaged: it has records and no header")
	}
	return header{Version: storeVersion}, nil
}

// A batch is records to be saved together.
type batch struct {
	records map[string][]byte
	// err is from a record that could not be encoded. Nothing is saved then.
	err error
}

func put[T any](b *batch, record T, kind string, ids ...int) {
	data, err := json.Marshal(record)
	if err != nil {
		b.err = err
		return
	}
	b.set(key(kind, ids...), data)
}

func (b *batch) remove(kind string, ids ...int) {
	b.set(key(kind, ids...), nil)
}

func (b *batch) set(key string, data []byte) {
	if b.records == nil {
		b.records = map[string][]byte{}
	}
	b.records[key] = data
}

func (b *batch) saveTo(ctx context.Context, s Store) error {
	if b.err != nil {
		return b.err
	}
	return s.Save(ctx, b.records)
}

// save also stores the header, so m.mu must be held.
func (m *Manager) save(ctx context.Context, b batch) error {
	put(&b, m.last, keyHeader)
	return b.saveTo(ctx, m.store)
}
