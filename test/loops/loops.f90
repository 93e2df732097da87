! The loops in Fortran.
module loops
  use iso_c_binding
  implicit none
  real(c_double), volatile :: kept
contains
  integer(c_long) function loop_products(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(*), s
    integer(c_long) :: i

    n = bytes / 24
    s = 0
    do i = 1, n
      s = s + a(i) * a(n + i) + a(2 * n + i)
    end do
    kept = s
  end function

  ! Its arrays come with descriptors, so their strides are known only when it runs.
  subroutine add_scaled(y, x)
    real(c_double) :: y(:), x(:)

    y = y + 1d-12 * x
  end subroutine

  integer(c_long) function loop_axpy(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(*)

    n = bytes / 16
    call add_scaled(a(1:n), a(n + 1:2 * n))
  end function

  integer(c_long) function loop_relax(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(128, bytes / 2048, 2)
    integer :: i, j

    do j = 2, size(a, 2) - 1
      do i = 2, 127
        a(i, j, 2) = 0.25d0 * (a(i - 1, j, 1) + a(i + 1, j, 1) + a(i, j - 1, 1) + a(i, j + 1, 1))
      end do
    end do
    n = 126 * (size(a, 2) - 2)
  end function

  integer(c_long) function loop_indirect(buffer, bytes) bind(c) result(n)
    type(c_ptr), value :: buffer
    integer(c_long), value :: bytes
    real(c_double), pointer, contiguous :: a(:)
    integer(c_int32_t), pointer, contiguous :: columns(:)
    integer(c_long) :: i

    n = bytes / 16
    call c_f_pointer(buffer, a, [2 * n])
    call c_f_pointer(buffer, columns, [4 * n])
    do i = 1, n
      a(i) = a(3 * n / 2 + 1 + columns(2 * n + i))
    end do
  end function

  integer(c_long) function loop_matvec(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(256, bytes / 2048), y(256)
    integer :: j

    y = 0
    do j = 1, size(a, 2)
      y = y + a(:, j) * a(1, j)
    end do
    kept = sum(y(1:2))
    n = 256 * size(a, 2)
  end function

  ! Each value waits for the one before it.
  integer(c_long) function loop_smooth(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(*)
    integer(c_long) :: i

    n = bytes / 8
    do i = 2, n
      a(i) = 0.5d0 * (a(i) + a(i - 1))
    end do
  end function

  integer(c_long) function loop_roots(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(bytes / 8)

    a = sqrt(a + 1)
    n = size(a)
  end function

  ! One step of a wave equation, on three arrays.
  integer(c_long) function loop_wave(a, bytes) bind(c) result(n)
    integer(c_long), value :: bytes
    real(c_double) :: a(bytes / 24, 3)
    integer(c_long) :: i

    n = size(a, 1) - 2
    do i = 2, n + 1
      a(i, 3) = 1.5d0 * a(i, 2) - a(i, 1) + 0.25d0 * (a(i - 1, 2) + a(i + 1, 2))
    end do
  end function
end module
