// Package version numbers the release. The Makefile and the Python package's build
// read the number from this file, so that it is written once.
package version

// Number is the release that this source is, or is leading up to.
const Number = "0.1.0"
