"""Operations along the axis of curves: gaps, derivatives, bases and scatter."""
