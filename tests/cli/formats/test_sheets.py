"""Tables of layers as people make them."""

import pytest

from support import convrig, record, records, rows

WANTED = record(n=8, c=4, k=6, input=[9, 12], filter=[3, 1], stride=[2, 2], pad_begin=[1, 0], pad_end=[1, 0])


def read(text, status=0):
    return convrig("convert", "-", stdin=text, status=status)


@pytest.mark.parametrize(
    "sheet",
    [
        "N,C,H,W,K,R,S,stride,pad_h,pad_w\n8,4,9,12,6,3,1,2,1,0\n",
        "mb\tic\tih\tiw\toc\tkh\tkw\tsh\tsw\tph\tpw\n8\t4\t9\t12\t6\t3\t1\t2\t2\t1\t0\n",
        "n;c;Hi;Wi;k;Y;X;Strides;Pads\n8;4;9;12;6;3;1;2x2;1x0\n",
        'Our layers\n\nBatch Size,In Channels,Out Channels,Height,Width,Kernel Size,Stride,Padding\n8,4,6,9,12,"(3, 1)",2,"(1, 0)"\n',  # noqa: E501
        "n,c,k,input,filter,stride,pad_begin\n8,4,6,9x12,3x1,2,1x0\n",
        "batch,cin,cout,input_size,fil_h,fil_w,stride,pad\n8.0,4,6,9x12,3,1,2,1x0\n",
    ],
)
def test_the_usual_headings(sheet):
    assert records(read(sheet).stdout) == [WANTED]


def test_the_rank_follows_the_input():
    def read_one(headings, cells):
        (one,) = records(read(f"n,c,k,pad,{headings}\n2,4,6,1,{cells}\n").stdout)
        return one

    assert read_one("w,kernel", "8,3") == read_one("input,filter", "8,3") == record(input=[8])
    assert read_one("input_size,kernel", "8,3") == record()
    assert read_one("d,h,w,t,r,s", "5,6,7,1,2,3") == record(input=[5, 6, 7], filter=[1, 2, 3])


def test_d_is_the_depth_only_beside_the_height_or_width():
    assert records(read("c,k,height,width,d,kernel\n4,6,6,7,5,1\n").stdout)[0]["input"] == [5, 6, 7]
    done = read("c,k,h,w,kernel,stride,d\n4,6,6,7,1,1,2\n")
    assert records(done.stdout)[0]["input"] == [6, 7]
    assert done.stderr.endswith("not read: 'd'\n")


def test_the_other_fields_of_a_record_are_kept():
    sheet = "layer,pass,precision,layout,g,n,c,k,h,w,kernel,stride,pad,pad_end,transposed,output_padding,count\n"
    sheet += "up 1,bwd_data,fp16,NHWC,2,2,4,6,8,8,3,2,1,0x1,TRUE,1,5\n"
    changes = {"dir": "bwd_data", "dtype": "f16", "layout": "nhwc", "groups": 2, "stride": [2, 2], "pad_end": [0, 1]}
    assert rows(read(sheet).stdout) == [record(**changes, transposed=True, output_pad=[1, 1], count=5, name="up 1")]


def test_defaults_and_unread_columns_are_named_once():
    done = read("id,c,k,h,w,r,s,p,q\n1,4,6,8,8,3,3,1,1\n2,4,7,8,8,3,3,1,1\n")
    assert records(done.stdout)[0] == record(n=1, pad_begin=[0, 0], pad_end=[0, 0])
    (warning,) = done.stderr.splitlines()
    assert "dir fwd, dtype f32, layout nchw, n 1, groups 1, stride 1, dilation 1, pad 0" in warning
    assert warning.endswith("not read: 'id', 'p', 'q'")


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("c,out_channels,k,h,w,kernel\n4,6,3,8,8,3\n", "the columns out_channels and k both stand for k"),
        ("c,k,h,w,kernel,pad,pad_h\n4,6,8,8,3,1,1\n", "both stand for pad_begin"),
        ("c,k,h,kernel\n4,6,8,3\n", ":2: no column gives the width of input"),
        ("c,k,h,w,kernel,stride_h\n4,6,8,8,3,2\n", ":2: no column gives the width of stride"),
        ("c,k,h,w,t,r,s\n4,6,8,8,3,3,3\n", ":2: there is t, but the input has no depth"),
        ("c,k,input_size,kernel\n3,6,3x8x8,3\n", ":2: input_size is a side, or a height and a width"),
        ("c,k,h,w,kernel,stride\n4,6,8,8,3,\n", ":2: stride is empty"),
        ("c,k,h,w,kernel,dtype\n4,6,8,8,3,\n", ":2: dtype is missing"),
        ("c,k,h,w,kernel,pad\n4,6,8,8,3,full\n", "pad is 'full'"),
        ("c,k,h,w,kernel,pad,transposed\n4,6,8,8,3,same,true\n", "does not fix a transposed layer's padding"),
        ("c,k,h,w,kernel\n4,1.02E+03,8,8,3\n", ":2: k is '1.02E+03', which may be rounded"),
        ('c,k,input size,kernel\n4,6,"1,280",3\n', "may be one number or two; write 1280, or 1x280"),
        ("c;k;h;w;kernel;pad\n4,0;6;8;8;3;1,0\n", "pad is '1,0', which may be one number or two"),
        ("c;k;h;w;kernel\n4,0;1,000;8,0;8,0;3,0\n", "k is '1,000'"),
        ("n,k,kernel,input size,c\n2,6,3,8,12\n8\n", ":2: it may be wrapped onto the next line"),
    ],
)
def test_nothing_is_guessed(sheet, cause):
    assert cause in read(sheet, status=2).stderr


def test_a_column_of_commands_comes_before_the_sizes_beside_it():
    sheet = "c,k,h,w,kernel,Command\n1,1,1,1,1,conv -n 2 -c 4 -k 6 -H 8 -W 8 -p 1 -q 1 -F 1\n"
    assert records(read(sheet).stdout) == [record()]


@pytest.mark.parametrize(
    ("cells", "changes"),
    [
        ("fwd;2;1,024;6;8;3;1;1", {"c": 1024}),
        ("fwd;2;1\u00a0024;6;1,024;3;1;1", {"c": 1024, "input": [1024, 1024]}),
        ("fwd;2;2,048;6;1,280;3;1;1", {"c": 2048, "input": [1280, 1280]}),
        ("fwd;2;4;6;1,920 \u00d7 1,080;3\u00d73;1;1", {"input": [1920, 1080]}),
        ("fwd;2;4;6;224,224;3;1;1,0", {"input": [224, 224], "pad_begin": [1, 0], "pad_end": [1, 0]}),
        ("fwd;2,0;4,00;6,0;8,0;3,0;1,0;1,0", {}),
        ("fwd;2;1.024E+03;1e3;8;3;1;1", {"c": 1024, "k": 1000}),
        ("Backward-Data;2;4;6;8;3;1;SAME", {"dir": "bwd_data"}),
        ("backward weights;2;4;6;8;3;2;same", {"dir": "bwd_weight", "stride": [2, 2], "pad_begin": [0, 0]}),
        ("FORWARD;2;4;6;8;3;1;Valid", {"pad_begin": [0, 0], "pad_end": [0, 0]}),
    ],
)
def test_cells_as_they_are_shown(cells, changes):
    assert records(read(f"pass;n;c;k;input size;kernel;stride;pad\n{cells}\n").stdout) == [record(**changes)]


def test_our_own_table_after_a_spreadsheet_saved_it():
    header = "dir;dtype;layout;n;c;k;groups;input;filter;stride;dilation;pad_begin;pad_end;count\n"
    done = read(header + "fwd;f32;nchw;2;4;6;1;16,000;3;1;1;1;1;1,500\n")
    assert records(done.stdout) == [record(input=[16000], count=1500)]
    assert "1D" not in done.stderr


def test_an_input_of_one_number_is_1d_with_a_warning():
    assert "is read as 1D; for a square" in read("c,k,input,filter\n4,6,8,3\n").stderr


def test_a_numbered_name_is_no_comment_but_a_numbered_row_is():
    sheet = "layer,n,c,k,h,w,kernel,pad\n#1 stem,2,4,6,8,8,3,1\n#2,2,4,7,8,8,3,1\n# old,2,4,8,8,8,3,1\n#3 is gone\n"
    assert [(row["name"], row["k"]) for row in rows(read(sheet).stdout)] == [("#1 stem", 6), ("#2", 7)]
    assert records(read("n,c,k,h,w,kernel,pad\n#9,4,6,8,8,3,1\n2,4,6,8,8,3,1\n").stdout) == [record()]


def test_a_markdown_table_in_a_quotation():
    table = "Ours:\n> | **n** | c | k | `input` | kernel | pad |\n> |--:|---|---|---|---|---|\n"
    table += "> | 2 | 4 | 6 | `8x8` | 3 | 1 |\n"
    assert records(read(table + "\nThanks!\n").stdout) == [record()]


def test_a_name_that_looks_like_a_margin_is_kept():
    assert rows(read("name,c,k,h,w,kernel\n1. [stem] a,4,6,8,8,3\n").stdout)[0]["name"] == "1. [stem] a"


def test_a_row_of_totals_is_no_layer():
    done = read("layer,n,c,k,h,w,kernel,pad\nstem,2,4,6,8,8,3,1\nTotal,2,4,6,8,8,3,1\n")
    assert records(done.stdout) == [record()]
    assert "stdin:3: skipped a row of totals" in done.stderr


def test_an_unquoted_thousand_does_not_shift_a_row():
    table = "c,k,input size,kernel,notes\n1,024,256,14,1\n"
    assert "may be the end of a number such as 1,024" in convrig("convert", "-", stdin=table, status=2).stderr
