package fuel

import (
	"context"
	"fmt"
	"slices"
)

// pieceSize is the most of a plugin's contents that goes through the [Store] in one call. A record
// is copied several times on its way, as JSON and in the store, so a larger plugin is cut into pieces.
// Never lower it: loadFiles would take the larger pieces of an existing store for damage.
const pieceSize = 1 << 20

// A storedFile is an item of a plugin's files record. It has either its Data or a Size.
type storedFile struct {
	File
	// Size is how many bytes of the plugin's pieces are this file's. The files follow each other there.
	Size int `json:"size,omitempty"`
}

// A pieceCount is saved before the first of a plugin's pieces, so that all of them can be
// deleted without being read, even if the install was cut short.
type pieceCount struct {
	Plugin int `json:"plugin"`
	Count  int `json:"count"`
}

// savePieces stores the contents of a large plugin, and returns the files record for any plugin.
// The pieces count for nothing until the caller has saved the plugin's record. m.mu must be held.
func (m *Manager) savePieces(ctx context.Context, id int, files []File) ([]storedFile, error) {
	stored := make([]storedFile, len(files))
	size := 0
	for i, f := range files {
		stored[i].File = f
		size += len(f.Data)
	}
	if size <= pieceSize {
		return stored, nil
	}
	var b batch
	put(&b, pieceCount{Plugin: id, Count: (size + pieceSize - 1) / pieceSize}, keyPieceCount, id)
	if err := m.save(ctx, b); err != nil {
		return nil, err
	}
	w := pieceWriter{store: m.store, plugin: id, piece: make([]byte, 0, pieceSize)}
	for i, f := range files {
		if err := w.write(ctx, f.Data); err != nil {
			return nil, err
		}
		stored[i].Data = nil
		stored[i].Size = len(f.Data)
	}
	if err := w.flush(ctx); err != nil {
		return nil, err
	}
	return stored, nil
}

// A pieceWriter saves each piece by itself, as soon as it is full.
type pieceWriter struct {
	store  Store
	plugin int
	saved  int
	piece  []byte
}

func (w *pieceWriter) write(ctx context.Context, data []byte) error {
	for len(data) > 0 {
		taken := min(len(data), pieceSize-len(w.piece))
		w.piece = append(w.piece, data[:taken]...)
		data = data[taken:]
		if len(w.piece) < pieceSize {
			continue
		}
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *pieceWriter) flush(ctx context.Context) error {
	if len(w.piece) == 0 {
		return nil
	}
	var b batch
	put(&b, w.piece, keyPiece, w.plugin, w.saved)
	w.piece = w.piece[:0]
	w.saved++
	return b.saveTo(ctx, w.store)
}

// loadFiles returns a plugin's files with their contents.
func loadFiles(ctx context.Context, s Store, id int) ([]File, error) {
	stored, err := loadOne[[]storedFile](ctx, s, keyFiles, id)
	if err != nil {
		return nil, err
	}
	counts, err := load[pieceCount](ctx, s, keyPieceCount, id)
	if err != nil {
		return nil, err
	}
	// A damaged size must not decide how much memory is taken.
	room := 0
	for _, c := range counts {
		room += c.Count * pieceSize
	}
	size := 0
	for _, f := range stored {
		if f.Size < 0 || f.Size > room-size {
			return nil, fmt.Errorf("the plugin store is damaged: %s of plugin %d has the size %d", f.Path, id, f.Size)
		}
		size += f.Size
	}
	contents, err := loadPieces(ctx, s, id, size)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(stored))
	for i, f := range stored {
		files[i] = f.File
		if f.Size > 0 {
			files[i].Data = slices.Clip(contents[:f.Size])
			contents = contents[f.Size:]
		}
	}
	return files, nil
}

// loadPieces joins a plugin's pieces, which must come to size bytes.
func loadPieces(ctx context.Context, s Store, id, size int) ([]byte, error) {
	contents := make([]byte, 0, size)
	for number := 0; len(contents) < size; number++ {
		found, err := load[[]byte](ctx, s, keyPiece, id, number)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			break
		}
		contents = append(contents, found[0]...)
	}
	if len(contents) != size {
		return nil, fmt.Errorf("the plugin store is damaged: found %d bytes of plugin %d, which has %d", len(contents), id, size)
	}
	return contents, nil
}

// removeFiles adds the removal of a plugin's files and pieces to b.
func removeFiles(ctx context.Context, s Store, b *batch, id int) error {
	counts, err := load[pieceCount](ctx, s, keyPieceCount, id)
	if err != nil {
		return err
	}
	for _, c := range counts {
		b.removePieces(c)
	}
	b.remove(keyFiles, id)
	return nil
}

func (b *batch) removePieces(c pieceCount) {
	for number := range c.Count {
		b.remove(keyPiece, c.Plugin, number)
	}
	b.remove(keyPieceCount, c.Plugin)
}

// removeStrayPieces deletes what failed or killed installs have left. No install may be under way.
func removeStrayPieces(ctx context.Context, s Store) error {
	counts, err := load[pieceCount](ctx, s, keyPieceCount)
	if err != nil {
		return err
	}
	var b batch
	for _, c := range counts {
		owners, err := s.Load(ctx, key(keyPlugin, c.Plugin))
		if err != nil {
			return err
		}
		if len(owners) == 0 {
			b.removePieces(c)
		}
	}
	if len(b.records) == 0 {
		return nil
	}
	return b.saveTo(ctx, s)
}
