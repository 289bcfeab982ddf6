package auth

import (
	"bytes"
	"reflect"
	"strings"
)

// Reload puts new rules in force from the next call on. If they are wrong, the old stay.
func (a *Authenticator) Reload(rules Rules) error {
	d, err := newDirectory(rules, a.options.Now)
	if err != nil {
		return err
	}
	d.inherit(a.directory.Load())
	a.directory.Store(d)
	return nil
}

// inherit keeps what is slow to learn and has not changed: which passwords are
// right, and the issuer's keys.
func (d *directory) inherit(old *directory) {
	for subject, account := range d.bySubject {
		if was := old.bySubject[subject]; was != nil && was.password != nil && account.password != nil && bytes.Equal(was.password.hash, account.password.hash) {
			account.password = was.password
		}
	}
	if d.issuer != nil && old.issuer != nil && reflect.DeepEqual(d.issuer.OIDC, old.issuer.OIDC) {
		d.issuer = old.issuer
	}
}

// Knows reports whether the credentials behind an Identity.Subject are still accepted.
func (a *Authenticator) Knows(subject string) bool { return a.directory.Load().knows(subject) }

func (d *directory) knows(stamped string) bool {
	subject := stamped[:max(0, strings.LastIndex(stamped, stampMark))]
	credentials, known := d.credentialsOf(subject)
	return known && stamp(subject, credentials) == stamped
}

// credentialsOf returns a text that changes whenever the ways to log in as a subject do.
func (d *directory) credentialsOf(subject string) (credentials string, known bool) {
	switch {
	case d.bySubject[subject] != nil:
		return d.bySubject[subject].credentials, true
	case d.issuer != nil && strings.HasPrefix(subject, issuerSubject):
		return d.issuer.Issuer + " " + d.issuer.Audience, true
	default:
		return "", false
	}
}
