package server

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/maypok86/otter/v2"

	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/plan"
	"github.com/shearwater-sql/shearwater/proto"
)

const (
	// sessionCookie is a signed proto.Session. Only a client that has changed an
	// option has one.
	sessionCookie = "shearwater_session"
	// clientCookie is a random name. It is handed out ahead of any change, so
	// that its return shows that the client keeps cookies.
	clientCookie   = "shearwater_client"
	maxClientBytes = 64

	maxRecentChanges = 10_000
)

var errNoCookies = fault.Invalid.Errorf("the setting would be lost, because this client has returned no cookie: " +
	"turn cookies on (in ADBC, adbc.flight.sql.rpc.with_cookie_middleware=true), or send the option as a header of each call")

// recentChanges holds the latest state of sessions that were changed here.
// Arrow's Go client, and so ADBC, ignores the cookies of an update; its next call
// gets the cookie again from this.
type recentChanges = otter.Cache[clientKey, *proto.Session]

type clientKey struct{ subject, client string }

func newRecentChanges() *recentChanges {
	return otter.Must(&otter.Options[clientKey, *proto.Session]{MaximumSize: maxRecentChanges})
}

// A session is the options of one call: what its client has set, over its headers.
type session struct {
	clientKey
	headers options
	set     *proto.Session // never changed in place
}

func (n *session) options() options { return overlay(n.headers, n.set.GetOptions()) }

// session fails on a cookie that is no longer good, since to carry on in another
// time zone would give wrong answers.
func (s *service) session(ctx context.Context) (*session, error) {
	headers, err := s.headerOptions(ctx)
	if err != nil {
		return nil, err
	}
	n := &session{clientKey: callersKey(ctx), headers: headers}
	expires := time.Now().Add(sessionLifetime)
	if value := cookie(ctx, sessionCookie); value != "" {
		signed, _ := base64.RawURLEncoding.DecodeString(value) // what is left fails to verify
		n.set = new(proto.Session)
		if expires, err = s.signer.verify(ctx, signed, n.set); err != nil {
			return nil, err
		}
	}
	latest, _ := s.recent.GetIfPresent(n.clientKey)
	if latest.GetVersion() > max(n.set.GetVersion(), time.Now().Add(-sessionLifetime).UnixNano()) {
		n.set = latest
	} else if time.Until(expires) > sessionLifetime/2 {
		return n, nil
	}
	return n, s.sendSession(ctx, n)
}

func callersKey(ctx context.Context) clientKey {
	client := cookie(ctx, clientCookie)
	return clientKey{auth.FromContext(ctx).Subject(), strings.Clone(client[:min(len(client), maxClientBytes)])}
}

// change applies settings, and reports whether they made a difference. It refuses
// to make one for a client that has no cookie, if it should have had one by now.
func (s *service) change(ctx context.Context, n *session, cookieDue bool, settings ...plan.Setting) (changed bool, err error) {
	set := overlay(n.set.GetOptions())
	for _, setting := range settings {
		if setting.Value == "" {
			delete(set, setting.Name)
		} else if set[setting.Name], err = s.validOption(ctx, setting.Name, setting.Value); err != nil {
			return false, err
		}
	}
	if maps.Equal(overlay(defaultOptions, n.options()), overlay(defaultOptions, n.headers, set)) {
		return false, nil
	}
	if cookieDue && n.client == "" {
		return false, errNoCookies
	}
	n.set = &proto.Session{Options: set, Version: max(time.Now().UnixNano(), n.set.GetVersion()+1)}
	if n.client != "" {
		s.recent.Set(n.clientKey, n.set)
	}
	if err := offerCookie(ctx); err != nil {
		return false, err
	}
	return true, s.sendSession(ctx, n)
}

func (s *service) sendSession(ctx context.Context, n *session) error {
	signed, err := s.signer.sign(ctx, n.set, time.Now().Add(sessionLifetime))
	if err != nil {
		return err
	}
	return setCookie(ctx, http.Cookie{Name: sessionCookie, Value: base64.RawURLEncoding.EncodeToString(signed)})
}

// offerCookie names a client that has no name.
func offerCookie(ctx context.Context) error {
	if cookie(ctx, clientCookie) != "" {
		return nil
	}
	return setCookie(ctx, http.Cookie{Name: clientCookie, Value: rand.Text()})
}

// setOptions sets those of the options that are valid, and names the others.
func (s *service) setOptions(ctx context.Context, request *flight.SetSessionOptionsRequest) (*flight.SetSessionOptionsResult, error) {
	n, err := s.session(ctx)
	if err != nil {
		return nil, err
	}
	var settings []plan.Setting
	failures := map[string]*flight.SetSessionOptionsResultError{}
	for name, value := range request.SessionOptions {
		text, isText := optionText(name, value)
		_, invalid := s.validOption(ctx, name, text)
		switch {
		case defaultOptions[name] == "":
			failures[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidName}
		case !isText || text != "" && invalid != nil:
			failures[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidValue}
		default:
			settings = append(settings, plan.Setting{Name: name, Value: text})
		}
	}
	// ADBC is offered a cookie when it asks for SqlInfo, as it does on connecting.
	_, err = s.change(ctx, n, userAgentHas(ctx, "ADBC"), settings...)
	return &flight.SetSessionOptionsResult{Errors: failures}, err
}

// optionText returns a value as a header would spell it. No value resets an option.
func optionText(name string, value *flight.SessionOptionValue) (text string, isText bool) {
	switch value := value.GetOptionValue().(type) {
	case nil:
		return "", true
	case *flightpb.SessionOptionValue_StringValue:
		return value.StringValue, true
	case *flightpb.SessionOptionValue_Int64Value:
		return strconv.FormatInt(value.Int64Value, 10), name == endpointsOption
	default:
		return "", false
	}
}

func (s *service) getOptions(ctx context.Context, _ *flight.GetSessionOptionsRequest) (*flight.GetSessionOptionsResult, error) {
	n, err := s.session(ctx)
	if err != nil {
		return nil, err
	}
	values, current := map[string]*flight.SessionOptionValue{}, overlay(defaultOptions, n.options())
	for name := range defaultOptions {
		values[name] = &flight.SessionOptionValue{OptionValue: &flightpb.SessionOptionValue_StringValue{StringValue: current[name]}}
	}
	return &flight.GetSessionOptionsResult{SessionOptions: values}, nil
}

// closeSession also works on a session that is no longer good.
func (s *service) closeSession(ctx context.Context, _ *flight.CloseSessionRequest) (*flight.CloseSessionResult, error) {
	s.recent.Invalidate(callersKey(ctx))
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, setCookie(ctx, http.Cookie{Name: sessionCookie, MaxAge: -1})
}
