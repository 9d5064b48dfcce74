package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const lockFile = "executor.lock"

func lock(path string) (*os.File, error) {
	if err := os.MkdirAll(path, folderMode); err != nil {
		return nil, unusable(path, err)
	}
	file, err := os.OpenFile(filepath.Join(path, lockFile), os.O_CREATE|os.O_RDWR, fileMode)
	if err != nil {
		return nil, unusable(path, err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another executor is using the data directory %s: give this one another data directory or name", path)
		}
		return nil, unusable(path, err)
	}
	return file, nil
}

func unlock(file *os.File) {
	// Closing is not enough while a child process is between fork and exec.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// relock locks the directory anew if the locked file is no longer the one in it, and says whether it had to.
func (d *Dir) relock() (bool, error) {
	held, heldErr := d.lock.Stat()
	found, foundErr := os.Stat(filepath.Join(d.Path, lockFile))
	if heldErr == nil && foundErr == nil && os.SameFile(held, found) {
		return false, nil
	}
	file, err := lock(d.Path)
	if err != nil {
		return false, err
	}
	unlock(d.lock)
	d.lock = file
	return true, nil
}
