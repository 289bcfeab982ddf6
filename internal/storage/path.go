package storage

import (
	"path"
	"path/filepath"
	"strings"
)

// A path is a local one, or scheme://bucket/key for an object store. The key is
// as the store spells it: nothing in it is escaped, and "?" and "#" are ordinary.

// IsURL reports whether a path is in an object store.
func IsURL(p string) bool {
	bucket, _ := SplitURL(p)
	return bucket != ""
}

// SplitURL cuts a path into scheme://bucket and key. A local path is all key.
func SplitURL(p string) (bucket, key string) {
	colon := strings.IndexByte(p, '/') - 1
	if colon < 1 || !strings.HasPrefix(p[colon:], "://") || strings.Contains(p[:colon], ":") {
		return "", p
	}
	name, key, _ := strings.Cut(p[colon+len("://"):], "/")
	return p[:colon+len("://")+len(name)], key
}

// Join is filepath.Join for paths of either kind. Nothing leads out of a bucket.
func Join(dir string, names ...string) string {
	bucket, key := SplitURL(dir)
	if bucket == "" {
		return filepath.Join(dir, filepath.Join(names...))
	}
	return bucket + strings.TrimSuffix(path.Join("/", key, path.Join(names...)), "/")
}

// Base is filepath.Base for paths of either kind. That of a bucket is its name.
func Base(p string) string { return filepath.Base(p) }

// Dir is filepath.Dir for paths of either kind. That of a bucket is the bucket.
func Dir(p string) string {
	bucket, key := SplitURL(p)
	if bucket == "" {
		return filepath.Dir(p)
	}
	return Join(bucket, path.Dir(key))
}
