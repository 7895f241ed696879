// Package e2e tests the built programs as their users run them, against real peers.
package e2e
