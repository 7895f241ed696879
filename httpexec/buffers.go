package httpexec

import "sync"

const bufferSize = 64 << 10

// A BufferPool lends buffers for copying bodies. It is an httputil.BufferPool.
type BufferPool struct{ pool sync.Pool }

// Buffers spares each small request a large allocation.
var Buffers = &BufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

// Get returns a buffer, which may hold old bytes.
func (p *BufferPool) Get() []byte { return p.pool.Get().(*[bufferSize]byte)[:] }

// Put takes back a buffer that Get returned.
func (p *BufferPool) Put(buffer []byte) { p.pool.Put((*[bufferSize]byte)(buffer)) }
