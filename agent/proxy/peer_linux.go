package proxy

import (
	"encoding/binary"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// These are the structs of sock_diag(7) and linux/inet_diag.h.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	diagRequest struct {
		unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		socketID
	}
	diagReply struct {
		unix.NlMsghdr
		_ [4]uint8
		socketID
		_          [3]uint32
		UID, Inode uint32
	}
)

// isOwnUser asks the kernel who owns the other end of a loopback connection.
func isOwnUser(conn *net.TCPConn) bool {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return false
	}
	socket := os.NewFile(uintptr(fd), "sock_diag")
	defer socket.Close()

	const anyCookie = ^uint64(0)
	request := diagRequest{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), socketID: socketID{Cookie: anyCookie}}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	peer, own := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	binary.BigEndian.PutUint16(request.SourcePort[:], uint16(peer.Port))
	binary.BigEndian.PutUint16(request.DestinationPort[:], uint16(own.Port))
	copy(request.Source[:], peer.IP.To4())
	copy(request.Destination[:], own.IP.To4())

	var reply diagReply
	if binary.Write(socket, binary.NativeEndian, request) != nil || binary.Read(socket, binary.NativeEndian, &reply) != nil {
		return false
	}
	// A socket that has been closed has no inode, and counts as root's.
	return reply.Type == unix.SOCK_DIAG_BY_FAMILY && reply.Inode != 0 && int(reply.UID) == os.Getuid()
}
