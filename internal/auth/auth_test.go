package auth

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/auth/authtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture has the users ana and bo, and the token bot, which lasts two hours.
type fixture struct {
	*testing.T
	*Authenticator
	rules Rules
	clock *authtest.Clock
	token string
	ports uint16
}

const anaPassword, boPassword = "ana's: pässword", "bo's password"

func start(t *testing.T) *fixture {
	token, hash := NewToken()
	f := &fixture{T: t, clock: authtest.NewClock(), token: token}
	f.rules = Rules{
		Users: map[string]User{
			"ana": {PasswordHash: authtest.Hash(anaPassword), Certificate: "ana.example.com", Roles: []string{"all"}},
			"bo":  {PasswordHash: authtest.Hash(boPassword), Certificate: "Bo"},
			"cy":  {Certificate: "Cy"},
		},
		Tokens: map[string]Token{"bot": {Hash: hash, Roles: []string{"all"}, Expires: f.clock.Now().Add(2 * time.Hour)}},
		Roles:  Roles{"all": {Wildcard: {Access: Read}}},
	}
	f.restart("one key")
	return f
}

func (f *fixture) restart(key string) {
	f.Authenticator = must(New(f.rules, Options{SigningKey: []byte(key), LoginLifetime: 3 * time.Hour, Now: f.clock.Now}))
}

func basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// connect returns a new connection from the numbered client.
func (f *fixture) connect(client int) netip.AddrPort {
	f.ports++
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 1, byte(client >> 8), byte(client)}), f.ports)
}

func (f *fixture) try(peer netip.AddrPort, header string) (Identity, error) {
	return f.Authenticate(f.Context(), Credentials{Authorization: header, Peer: peer})
}

func (f *fixture) admit(header, subject string) Identity {
	f.Helper()
	id, err := f.try(f.connect(0), header)
	if err != nil || id.subject != subject || id.Policy == nil {
		f.Fatalf("%s: got %q, %v; want %q", header, id.subject, err, subject)
	}
	return id
}

func (f *fixture) refuse(header string, want error) {
	f.Helper()
	f.expect(f.connect(0), header, want)
}

func (f *fixture) expect(peer netip.AddrPort, header string, want error) {
	f.Helper()
	if _, err := f.try(peer, header); !errors.Is(err, want) {
		f.Fatalf("%s: got %v, want %v", header, err, want)
	}
}

func (f *fixture) logIn(header, subject string) string {
	f.Helper()
	return "Bearer " + must(f.LoginToken(f.admit(header, subject)))
}

func TestHeaders(t *testing.T) {
	f := start(t)
	padded := basic("ana", anaPassword)
	if !strings.HasSuffix(padded, "=") {
		t.Fatal("the example needs padding")
	}
	login := f.logIn(padded, "user:ana")
	f.admit(strings.TrimRight(padded, "="), "user:ana")
	f.admit("bASIC  "+padded[6:], "user:ana")
	f.admit(login, "user:ana")
	f.admit(basic("bo", login[7:]), "user:ana")
	f.admit("bearer "+f.token, "token:bot")
	f.admit(basic("", f.token), "token:bot")
	for header, want := range map[string]error{
		"": errMissing, "Digest x": errMalformed, "Basic !": errMalformed, "Basic YW5h": errMalformed, f.token: errMalformed,
		"Bearer": errWrongToken, "Bearer " + anaPassword: errWrongToken, "Bearer " + f.rules.Tokens["bot"].Hash: errWrongToken, login + "A": errWrongToken,
		basic("ana", boPassword): errWrongPassword, basic("ana", ""): errWrongPassword, basic("ANA", anaPassword): errWrongPassword,
		basic("ana", f.rules.Users["ana"].PasswordHash): errWrongPassword, basic("cy", ""): errWrongPassword, basic("bot", ""): errWrongPassword,
	} {
		f.refuse(header, want)
	}
}

func TestLongPasswordsAreNotCutShort(t *testing.T) {
	f, longest := start(t), strings.Repeat("x", maxPasswordBytes)
	f.rules.Users["ana"] = User{PasswordHash: authtest.Hash(longest)}
	f.restart("")
	f.refuse(basic("ana", longest+"y"), errWrongToken)
	f.admit(basic("ana", longest), "user:ana")
	for _, password := range []string{"", longest + "y", staticPrefix + "x"} {
		if _, err := HashPassword(password); err == nil {
			t.Errorf("%q could never log in, but was hashed", password)
		}
	}
}

func TestNothingOutlivesItsCredential(t *testing.T) {
	f := start(t)
	ofToken, ofPassword := f.logIn("Bearer "+f.token, "token:bot"), f.logIn(basic("ana", anaPassword), "user:ana")
	f.clock.Advance(2*time.Hour - time.Second)
	f.admit(ofToken, "token:bot")
	renewed := f.logIn(ofPassword, "user:ana")
	f.clock.Advance(time.Second)
	f.refuse("Bearer "+f.token, errExpired)
	f.refuse(ofToken, errExpired)
	f.admit(renewed, "user:ana")
	f.clock.Advance(time.Hour)
	for range 2 {
		f.refuse(ofPassword, errExpired)
		f.refuse(renewed, errExpired)
		f.restart("one key")
	}
}

func TestLoginsFollowTheRulesAndTheKey(t *testing.T) {
	f := start(t)
	ana, bo, bot := f.logIn(basic("ana", anaPassword), "user:ana"), f.logIn(basic("bo", boPassword), "user:bo"), f.logIn("Bearer "+f.token, "token:bot")
	f.restart("another key")
	f.refuse(ana, errWrongToken)

	demoted := f.rules.Users["ana"]
	demoted.Roles = nil
	f.rules.Users["ana"], f.rules.Users["bo"], f.rules.Tokens = demoted, User{PasswordHash: authtest.Hash("new"), Certificate: "Bo"}, nil
	f.restart("one key")
	if _, readable := f.admit(ana, "user:ana").Policy(catalog.ParseTableName("t")); readable {
		t.Error("a login kept a role that was taken away")
	}
	f.refuse(bo, errWrongToken)
	f.refuse(bot, errWrongToken)
}

func TestCertificates(t *testing.T) {
	f, authority := start(t), authtest.NewAuthority(t)
	present := func(certificate authtest.Certificate, header string) string {
		id, err := f.Authenticate(t.Context(), Credentials{header, []*x509.Certificate{certificate.Leaf, authority.Leaf}, f.connect(0)})
		if err != nil {
			return err.Error()
		}
		return id.subject
	}
	bo := authority.Issue(t, "Bo", time.Hour)
	for _, c := range [][2]string{
		{present(bo, ""), "user:bo"},
		{present(authority.Issue(t, "", time.Hour, "ana.example.com"), ""), "user:ana"},
		{present(authority.Issue(t, "ana", time.Hour), ""), "names no user"},
		{present(authority.Issue(t, "", time.Hour), ""), "names no user"},
		{present(authority.Issue(t, "Bo", time.Hour, "ana.example.com"), ""), "more than one"},
		{present(bo, basic("ana", anaPassword)), "user:ana"},
		{present(bo, basic("bo", "wrong")), "wrong user"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	f.clock.Advance(2 * time.Hour)
	if got := present(bo, ""); got != errExpired.Error() {
		t.Errorf("on a connection that outlasted its certificate: %s", got)
	}
}

func TestSecretsReachNoLogOrError(t *testing.T) {
	var seen bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&seen, nil)))
	f, issuer := startWithIssuer(t, OIDC{})
	const secret = "hunter2"
	headers := []string{
		basic("ana", secret), basic(secret, "ana"), "Bearer " + secret, "Bearer " + staticPrefix + secret, "Bearer " + loginPrefix + secret,
		"Bearer " + secret + ".b.c", secret, "Basic " + secret, "Bearer " + issuer.Token(map[string]any{"aud": secret}),
	}
	for _, header := range headers {
		_, err := f.try(f.connect(0), header)
		seen.WriteString(err.Error())
	}
	for _, header := range append(headers, secret) {
		if words := strings.Fields(header); strings.Contains(seen.String(), words[len(words)-1]) {
			t.Errorf("%s is in %s", header, &seen)
		}
	}
	if !strings.Contains(seen.String(), "user=ana client=127.1.0.0") {
		t.Errorf("the failure was not logged: %s", &seen)
	}
}

func TestBadRules(t *testing.T) {
	hash, roles := authtest.Hash("x"), Roles{"analyst": {}}
	_, tokenHash := NewToken()
	rows := func(filter string) Rules { return Rules{Roles: Roles{"r": {"t": {Access: Read, Rows: filter}}}} }
	for mention, rules := range map[string]Rules{
		"bcrypt":            {Users: map[string]User{"a": {PasswordHash: "hunter2"}}},
		"cost at most":      {Users: map[string]User{"a": {PasswordHash: strings.Replace(hash, "$04$", "$31$", 1)}}},
		"or a certificate":  {Users: map[string]User{"a": {}}},
		"colon":             {Users: map[string]User{"a:b": {PasswordHash: hash}}},
		"same certificate":  {Users: map[string]User{"a": {Certificate: "c"}, "b": {Certificate: "c"}}},
		`"analyst"`:         {Users: map[string]User{"a": {PasswordHash: hash, Roles: []string{"analysx"}}}, Roles: roles},
		"hexadecimal":       {Tokens: map[string]Token{"a": {Hash: "hunter2"}}},
		"same hash":         {Tokens: map[string]Token{"a": {Hash: tokenHash}, "b": {Hash: tokenHash}}},
		"read, write":       {Roles: Roles{"r": {"t": {Hide: []string{"c"}}}}},
		`table "t": rows`:   rows("a = "),
		"nothing after":     rows("a ORDER BY b"),
		`role "r": table`:   rows("a) OR (true"),
		"rows: syntax":      rows("a;"),
		"https://":          {OIDC: &OIDC{Issuer: "http://issuer.invalid", Audience: "a"}},
		"no password":       {OIDC: &OIDC{Issuer: "https://a:hunter2@issuer.invalid", Audience: "a"}},
		"audience":          {OIDC: &OIDC{Issuer: "https://issuer.invalid"}},
		`algorithm "HS256"`: {OIDC: &OIDC{Issuer: "https://issuer.invalid", Audience: "a", Algorithms: []string{"HS256"}}},
	} {
		if err := rules.Check(); err == nil || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want an error about %s, got %v", mention, err)
		}
	}
}
