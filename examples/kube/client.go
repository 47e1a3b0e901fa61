package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// One key serves the API server, the scheduler and service accounts.
const (
	certFile  = "cert.pem"
	keyFile   = "key.pem"
	tokenFile = "tokens.csv"
)

// A client is an administrator of the control plane.
type client struct {
	http  *http.Client
	token string
}

// newClient makes new credentials, and writes the servers' side of them to a directory.
func newClient(dir string) (client, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return client{}, err
	}
	self := &x509.Certificate{
		NotAfter: time.Now().AddDate(0, 1, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	if err != nil {
		return client{}, err
	}
	private, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return client{}, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	c := client{http: &http.Client{Transport: transport}, token: rand.Text()}
	return c, errors.Join(
		os.WriteFile(filepath.Join(dir, certFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), keyPEM, 0o600),
		os.WriteFile(filepath.Join(dir, tokenFile), []byte(c.token+",admin,admin,system:masters\n"), 0o600),
	)
}

// A statusError is a server's answer that a request failed.
type statusError struct {
	request string
	code    int
	body    []byte
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s: %d %s: %.300s", e.request, e.code, http.StatusText(e.code), e.body)
}

// hasStatus reports whether an error is an answer with some status code.
func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

// do sends a request whose body is JSON or YAML, and returns the body of the answer.
func (c client) do(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if !strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/yaml")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = &statusError{request: method + " " + url, code: response.StatusCode, body: answer}
	}
	return answer, err
}
