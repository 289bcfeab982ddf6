// Package config gathers a server's settings from flags, the environment and one
// YAML file, in that order of precedence.
//
// Each setting is defined once, as a flag. Its key in the file is the flag's name,
// and its variable is that name in capitals after SHEARWATER_. The file also holds
// tables, schemas, table-formats, types and auth.Rules, which are too structured for flags.
package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/auth"
)

// minSigningKeyBytes keeps the key from being guessed by whoever holds a ticket.
const minSigningKeyBytes = 32

// Engine is the settings of whatever runs queries.
type Engine struct {
	Tables, Schemas Paths
	// Types has the names of SQL types, by table and then by column.
	Types        map[string]map[string]string
	TableFormats Formats
	// Granted lists the tables that some role's grants name.
	Granted                  []string
	MemoryLimit, CacheSize   Size
	CacheDir, TempDir        Path
	DiskCacheSize, TempLimit Size
	BackgroundRequests       uint32
	// Threads is zero for all the cores.
	Threads             uint
	MaxStaleness        time.Duration
	NoPruning, Writable bool
}

// Flags returns flags that set e.
func (e *Engine) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("engine", pflag.ContinueOnError)
	e.Tables, e.Schemas, e.TableFormats = Paths{}, Paths{}, Formats{}
	flags.Var(e.Tables, tableFlag, "also serve a file or folder as a table, given as `NAME=PATH` (repeatable)")
	flags.Var(e.Schemas, schemaFlag, "also serve a folder of tables as a schema, given as `NAME=PATH` (repeatable)")
	flags.Var(e.TableFormats, formatFlag,
		"read a table as delta, iceberg or parquet, whatever its folder holds, given as `NAME=FORMAT` (repeatable)")
	flags.Var(&e.MemoryLimit, "memory-limit",
		"most memory to use, such as 4GiB (default half of the machine's or container's)")
	flags.Var(&e.CacheSize, "cache-size",
		"most memory for cached column data; 0 caches metadata only (default half of the memory limit)")
	flags.Var(&e.CacheDir, "cache-dir",
		"keep indexes and cached data in `DIR`, across restarts (default for serve the user's cache folder)")
	flags.Var(&e.DiskCacheSize, "disk-cache-size",
		"most disk space for those; 0 keeps none (default a tenth of what is free)")
	flags.Uint32Var(&e.BackgroundRequests, "background-requests", 10_000,
		"make at most `N` requests of object stores an hour to build indexes and fill caches")
	flags.Var(&e.TempDir, "temp-dir",
		"keep rows that do not fit in memory in `DIR` (default the system's temporary folder)")
	flags.Var(&e.TempLimit, "temp-limit",
		"most disk space for those rows, such as 100GiB (default 80% of what is free at the start)")
	flags.UintVar(&e.Threads, "threads", 0, "run queries on at most `N` cores at once (default all)")
	flags.DurationVar(&e.MaxStaleness, "max-staleness", catalog.DefaultMaxStaleness,
		"how old a listing of an object store or network file system may be")
	flags.BoolVar(&e.NoPruning, "no-pruning", false, "read everything and use no statistics")
	flags.BoolVar(&e.Writable, "writable", false,
		"allow creating tables and views, and changing those that Shearwater created")
	return flags
}

// Server is the settings of a server. Make one with NewServer.
type Server struct {
	Engine
	Operation
	// Dir is the folder of tables.
	Dir                          Path
	Listen                       string
	TLSCert, TLSKey, TLSClientCA Path
	AllowInsecureRemote          bool
	SigningKey                   string
	LoginLifetime                time.Duration
	Rules                        auth.Rules

	// Flags are the settings that the command line may give.
	Flags *pflag.FlagSet
	// all also has the two settings that are not flags: the folder, which is an argument, and the
	// signing key, which a command line would show to every user of the machine.
	all *pflag.FlagSet
	// file is the path of the config file, if there is one.
	file string
}

// NewServer returns the default settings.
func NewServer() *Server {
	s := &Server{all: pflag.NewFlagSet("all", pflag.ContinueOnError)}
	s.Flags = s.Engine.Flags()
	s.Flags.StringVar(&s.Listen, "listen", "127.0.0.1:31337", "listen on `HOST:PORT`; port 0 takes any that is free")
	s.Flags.Var(&s.TLSCert, "tls-cert", "serve TLS with the certificate chain in this PEM `FILE`")
	s.Flags.Var(&s.TLSKey, "tls-key", "the PEM `FILE` of that certificate's private key")
	s.Flags.Var(&s.TLSClientCA, "tls-client-ca",
		"admit only clients with a certificate from an authority in this PEM `FILE`")
	s.Flags.BoolVar(&s.AllowInsecureRemote, "allow-insecure-remote", false,
		"listen beyond loopback without TLS or without authentication, "+
			"although others may then read passwords and data")
	s.Flags.DurationVar(&s.LoginLifetime, "login-lifetime", 24*time.Hour, "how long a login lasts")
	s.addFlags(s.Flags)
	s.all.AddFlagSet(s.Flags)
	s.all.Var(&s.Dir, "dir", "")
	s.all.StringVar(&s.SigningKey, "signing-key", "", "")
	return s
}

// Variable returns the name of a setting's environment variable.
func Variable(setting string) string {
	return "SHEARWATER_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// Load completes the settings once Flags are parsed. Dir is the folder that the
// command line gave and path is the config file; either may be empty.
func (s *Server) Load(dir, path string) (err error) {
	if dir != "" {
		err = s.all.Set("dir", dir)
	}
	s.all.VisitAll(func(setting *pflag.Flag) {
		if text := os.Getenv(Variable(setting.Name)); text != "" && !setting.Changed && err == nil {
			if err = setting.Value.Set(text); err != nil {
				err = fmt.Errorf("%s: %w", Variable(setting.Name), err)
			}
			setting.Changed = true
		}
	})
	s.file = path
	if err == nil && path != "" {
		err = s.loadFile(path)
	}
	if err != nil {
		return err
	}
	return s.check()
}

// Load completes an engine's settings from a server's config file, as Server.Load does, and
// returns the folder of tables. The flags are those that Flags returned, once they are parsed.
func (e *Engine) Load(flags *pflag.FlagSet, dir, path string) (string, error) {
	s := NewServer()
	// The server's flags write to its own maps.
	maps.Copy(s.Tables, e.Tables)
	maps.Copy(s.Schemas, e.Schemas)
	maps.Copy(s.TableFormats, e.TableFormats)
	e.Tables, e.Schemas, e.TableFormats = s.Tables, s.Schemas, s.TableFormats
	s.Engine = *e
	s.all.VisitAll(func(setting *pflag.Flag) { setting.Changed = flags.Changed(setting.Name) })
	err := s.Load(dir, path)
	s.Writable = s.Writable || e.Writable
	*e = s.Engine
	return string(s.Dir), err
}

func (s *Server) check() error {
	switch {
	case s.Dir == "" && len(s.Tables) == 0 && len(s.Schemas) == 0:
		return errors.New("nothing to serve: give a folder, as in `shearwater serve DIR`, " +
			"or give dir, tables or schemas in a config file")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("tls-cert and tls-key go together")
	case s.TLSClientCA != "" && s.TLSCert == "":
		return errors.New("tls-client-ca needs tls-cert and tls-key")
	case s.SigningKey != "" && len(s.SigningKey) < minSigningKeyBytes:
		return fmt.Errorf(
			"signing-key must have at least %d bytes; `openssl rand -base64 32` makes one", minSigningKeyBytes)
	case s.MaxStaleness < time.Second:
		return errors.New("max-staleness must be at least 1s")
	case s.LoginLifetime < time.Second:
		return errors.New("login-lifetime must be at least 1s")
	}
	for name, user := range s.Rules.Users {
		if user.Certificate != "" && s.TLSClientCA == "" {
			return fmt.Errorf("user %q has a certificate, which needs tls-client-ca", name)
		}
	}
	return s.Operation.check()
}
